package demo;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.TreeMap;

// Does what its argument names, and prints what the machine itself has measured, in seconds.
public class Work {
    static Object[] chain;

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

    static void describe() {
        System.out.println(new TreeMap<>(System.getenv()));
        System.out.println(new TreeMap<>(System.getProperties()));
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.exit(3);
    }

    public static void main(String[] arguments) {
        if (arguments[0].equals("collect"))
            collect();
        else
            describe();
    }
}
