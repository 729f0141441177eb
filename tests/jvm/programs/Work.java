package demo;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.TreeMap;

// Does what its argument names, and prints what the machine itself has measured, in seconds.
public class Work {
    static Object[] chain;
    static long sum;

    static void collect() {
        for (int i = 0; i < 1_000_000; i++)
            chain = new Object[] {chain};
        for (int i = 0; i < 5; i++)
            System.gc();
        long milliseconds = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans())
            milliseconds += collector.getCollectionTime();
        System.out.println(milliseconds / 1e3);
    }

    static long stir(long value) {
        for (int i = 0; i < 20_000; i++)
            value = (value ^ value >>> 7) * 31 + i;
        return value;
    }

    static void compute() {
        var threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime(), used = 0;
        while (used < 500_000_000) {
            for (int i = 0; i < 50; i++)
                sum = stir(sum);
            used = threads.getCurrentThreadCpuTime() - start;
        }
        System.out.println(used / 1e9);
    }

    static void describe() {
        System.out.println(new TreeMap<>(System.getenv()));
        System.out.println(new TreeMap<>(System.getProperties()));
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.exit(3);
    }

    public static void main(String[] arguments) {
        switch (arguments[0]) {
        case "collect" -> collect();
        case "compute" -> compute();
        default -> describe();
        }
    }
}
