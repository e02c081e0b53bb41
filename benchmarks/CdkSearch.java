import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.openscience.cdk.exception.InvalidSmilesException;
import org.openscience.cdk.silent.SilentChemObjectBuilder;
import org.openscience.cdk.smarts.SmartsPattern;
import org.openscience.cdk.smiles.SmilesParser;

/** CDK's SMARTS search as a command: SMARTS FILE.smi THREADS. Prints the number of hits and the seconds taken. */
public class CdkSearch {
    public static void main(String[] arguments) throws Exception {
        List<String> lines = Files.readAllLines(Path.of(arguments[1]));
        int threads = Integer.parseInt(arguments[2]);
        count(arguments[0], lines); // lets the JVM compile the hot code
        long started = System.nanoTime();
        long hits = IntStream.range(0, threads).parallel()
                .mapToLong(n -> count(arguments[0], lines.subList(lines.size() * n / threads, lines.size() * (n + 1) / threads)))
                .sum();
        System.out.println(hits + " " + (System.nanoTime() - started) / 1e9);
    }

    private static long count(String smarts, List<String> lines) {
        var parser = new SmilesParser(SilentChemObjectBuilder.getInstance());
        var pattern = SmartsPattern.create(smarts);
        return lines.stream().filter(line -> {
            try {
                return pattern.matches(parser.parseSmiles(line));
            } catch (InvalidSmilesException | IllegalArgumentException unreadable) {
                return false;
            }
        }).count();
    }
}
