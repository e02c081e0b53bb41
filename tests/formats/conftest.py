import sys
from pathlib import Path

# In importlib mode a test's own folder is not on the path, and the helpers live here.
sys.path.insert(0, str(Path(__file__).parent))
