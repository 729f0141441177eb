package demo;

import java.lang.management.ManagementFactory;

// Spends its time in prologues, epilogues, stubs and adapters. Each method has one caller, which its name tells:
// `a_b_c` is called by `a_b` alone. Prints the CPU time of `a`, in seconds.
public class Calls {
    interface Step {
        long a_b(long x);
    }

    static class One implements Step {
        public long a_b(long x) { return a_b_c(x) + 1; }
        static long a_b_c(long x) { return a_b_c_d(x, 1, 2, 3, 4, 5, 6, 7) + 1; }
        static long a_b_c_d(long x, long b, long c, long d, long e, long f, long g, long h) { return x * h + b; }
    }

    static class Two implements Step {
        static final long[] from = new long[40];
        static long[] copy;
        public long a_b(long x) { return a_b_e(x) + 2; }
        static long a_b_e(long x) {
            copy = new long[(int) (x & 15) + 20];
            System.arraycopy(from, 0, copy, 0, copy.length);
            return x + 3;
        }
    }

    static class Three implements Step {
        public long a_b(long x) { return a_b_f(x) + 3; }
        static synchronized long a_b_f(long x) { return x ^ x >>> 3; }
    }

    static final Step[] steps = {new One(), new Two(), new Three()};
    static long sum;

    static void a() {
        for (int i = 0; i < 30_000; i++)
            sum = steps[i % 3].a_b(sum);
    }

    public static void main(String[] arguments) {
        var threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime(), used = 0;
        for (double limit = Double.parseDouble(arguments[0]) * 1e9; used < limit;) {
            a();
            used = threads.getCurrentThreadCpuTime() - start;
        }
        System.out.println(used / 1e9);
    }
}
