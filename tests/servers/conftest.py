import os
import uuid

import pytest
import s3fs


@pytest.fixture
def s3():
    """The test server's file system, with a new bucket as `s3.bucket`."""
    store = s3fs.S3FileSystem(
        endpoint_url=os.environ["MOLBAG_TEST_S3"],
        key="test",
        secret="testsecret",
        use_listings_cache=False,
        skip_instance_cache=True,
    )
    store.bucket = f"b{uuid.uuid4().hex}"
    store.mkdir(store.bucket)
    return store
