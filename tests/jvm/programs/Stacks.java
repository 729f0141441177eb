package demo;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.IntConsumer;

// Writes to /dev/null from many stacks, while its methods are interpreted, compiled, inlined and deoptimized. Prints
// how many bytes each stack and each of its own lines has written, by the machine's own stack traces.
public class Stacks {
    static final Map<String, Integer> written = new HashMap<>();
    static FileOutputStream sink;

    static void write(int size) {
        try {
            sink.write(note(new Throwable().getStackTrace(), size));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static byte[] note(StackTraceElement[] trace, int size) {
        StringJoiner stack = new StringJoiner(";", "stack\t", "");
        var lines = new java.util.HashSet<String>();
        for (int i = trace.length - 1; i >= 0; i--) {
            String name = trace[i].getClassName() + "." + trace[i].getMethodName();
            stack.add(name);
            lines.add("line\t" + name + "\t" + trace[i].getLineNumber());
        }
        lines.add(stack.toString());
        for (String key : lines)
            written.merge(key, size, Integer::sum);
        return new byte[size];
    }

    static class Shape {
        void draw(boolean writes) {
            if (writes)
                write(3);
        }
    }

    // Loading this class invalidates the compiled frames that are on the stack.
    static class Other extends Shape {
        @Override
        void draw(boolean writes) {
            if (writes)
                write(5);
        }
    }

    static Shape shape = new Shape();

    static void reshape() {
        try {
            shape = (Shape) Class.forName("demo.Stacks$Other").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static void größe𝔉(int round) {
        if (round == 30_000)
            reshape();
        shape.draw(round % 500 == 0);
    }

    static synchronized void descend(int depth, int round, long a, long b, long c, long d, long e, double f) {
        if (depth > 0)
            descend(depth - 1, round, b, c, d, e, a, f);
        else
            größe𝔉(round);
    }

    // A static initializer is called through native code.
    static class Late {
        static {
            write(7);
        }

        static void touch() {}
    }

    public static void main(String[] arguments) throws IOException {
        sink = new FileOutputStream("/dev/null");
        IntConsumer lambda = round -> größe𝔉(round);
        for (int round = 0; round < 60_000; round++) {
            descend(round % 7, round, 1, 2, 3, 4, 5, 6);
            lambda.accept(round);
        }
        Late.touch();
        var out = new java.io.PrintStream(System.out, true, "UTF-8");
        written.forEach((key, size) -> out.println(key + "\t" + size));
    }
}
