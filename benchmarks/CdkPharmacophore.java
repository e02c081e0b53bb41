import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileReader;
import java.util.List;
import java.util.stream.Stream;
import org.openscience.cdk.interfaces.IAtomContainer;
import org.openscience.cdk.io.iterator.IteratingSDFReader;
import org.openscience.cdk.pharmacophore.PharmacophoreMatcher;
import org.openscience.cdk.pharmacophore.PharmacophoreQuery;
import org.openscience.cdk.pharmacophore.PharmacophoreUtils;
import org.openscience.cdk.silent.SilentChemObjectBuilder;

/**
 * CDK's pharmacophore search as a command: QUERY.xml FILE.sdf..., with a thread for each file.
 * Prints the title, the query's name and the number of unique matches for each hit.
 */
public class CdkPharmacophore {
    public static void main(String[] arguments) {
        Stream.of(arguments).skip(1).map(file -> new Search(arguments[0], file)).peek(Thread::start).toList()
                .forEach(Search::print);
    }

    private static class Search extends Thread {
        private final String queryFile;
        private final String file;
        private final StringBuilder hits = new StringBuilder();

        Search(String queryFile, String file) {
            this.queryFile = queryFile;
            this.file = file;
        }

        @Override
        public void run() {
            try (var records = new IteratingSDFReader(
                    new BufferedReader(new FileReader(file)), SilentChemObjectBuilder.getInstance(), true)) {
                List<PharmacophoreQuery> queries =
                        PharmacophoreUtils.readPharmacophoreDefinitions(new FileInputStream(queryFile));
                while (records.hasNext()) {
                    IAtomContainer molecule = records.next();
                    for (PharmacophoreQuery query : queries) {
                        PharmacophoreMatcher matcher = new PharmacophoreMatcher(query);
                        if (matcher.matches(molecule)) {
                            int matches = matcher.getUniqueMatchingPharmacophoreAtoms().size();
                            hits.append(molecule.getTitle() + "\t" + query.getTitle() + "\t" + matches + "\n");
                        }
                    }
                }
            } catch (Exception error) {
                error.printStackTrace();
                System.exit(1);
            }
        }

        void print() {
            try {
                join();
            } catch (InterruptedException error) {
                System.exit(1);
            }
            System.out.print(hits);
        }
    }
}
