package demo;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

// Loads, compiles and unloads one class after another, so that each takes the last one's place in memory. They differ
// only in their names: Class001 writes 1 byte to /dev/null twice, Class002 writes 2, and so on. Prints how many
// were unloaded.
public class Churn {
    public static FileOutputStream sink;

    public static class Class000 implements IntUnaryOperator {
        public int applyAsInt(int size) {
            int sum = 0;
            for (int i = 0; i <= 20_000; i++)
                sum += step(i, size).length;
            return sum;
        }

        static byte[] step(int i, int size) {
            byte[] bytes = new byte[size];
            try {
                sink.write(bytes, 0, i == 20_000 ? size : 0);
            } catch (IOException error) {
                throw new AssertionError(error);
            }
            return bytes;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(String code) {
            return defineClass(null, code.getBytes(StandardCharsets.ISO_8859_1), 0, code.length());
        }
    }

    // A namesake changes the machine's record of the name, between two threads that run the same code.
    static void run(String code, int size) throws Exception {
        var operator = (IntUnaryOperator) new Loader().define(code).getConstructor().newInstance();
        operator.applyAsInt(size);
        new Loader().define(code);
        Thread other = new Thread(() -> operator.applyAsInt(size));
        other.start();
        other.join();
    }

    public static void main(String[] arguments) throws Exception {
        sink = new FileOutputStream("/dev/null");
        var code = new String(Churn.class.getResourceAsStream("Churn$Class000.class").readAllBytes(),
                              StandardCharsets.ISO_8859_1);
        for (int i = 1; i <= Integer.parseInt(arguments[0]); i++) {
            run(code.replace("Class000", String.format("Class%03d", i)), i);
            System.gc();
        }
        System.out.println(java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
