package dev.countersign.testide;

import java.io.File;
import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.Map;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/**
 * Loads an unpacked plugin as an IDE does: its jars in a class loader of their own, above the platform's.
 *
 * <pre>Launcher PLUGIN PLATFORM classes              loads each class that plugin.xml names, and prints it
 * Launcher PLUGIN PLATFORM PAGE PROJECT ...     runs {@link TestIde}</pre>
 *
 * <p>PLATFORM is the class path that the IDE would provide.
 */
public final class Launcher {
    private Launcher() {}

    public static void main(String[] arguments) throws Exception {
        ClassLoader platform = loader(arguments[1].split(File.pathSeparator), ClassLoader.getPlatformClassLoader());
        List<String> jars = new ArrayList<>();
        for (File jar : new File(arguments[0], "lib").listFiles()) {
            jars.add(jar.getPath());
        }
        jars.add(new File(Launcher.class.getProtectionDomain().getCodeSource().getLocation().toURI()).getPath());
        String[] plugin = jars.toArray(String[]::new);
        if (arguments[2].equals("classes")) {
            loadNamedClasses(loader(plugin, platform));
            return;
        }
        // As after an update without a restart, an earlier loader still holds the library.
        ClassLoader earlier = loader(plugin, platform);
        earlier.loadClass("dev.countersign.Core").getMethod("load", Map.class).invoke(null, System.getenv());
        loader(plugin, platform).loadClass("dev.countersign.testide.TestIde").getMethod("run", List.class)
                .invoke(null, List.of(arguments).subList(2, arguments.length));
        Reference.reachabilityFence(earlier);
        Runtime.getRuntime().halt(0);
    }

    private static void loadNamedClasses(ClassLoader plugin) throws Exception {
        NodeList elements = DocumentBuilderFactory.newInstance().newDocumentBuilder()
                .parse(plugin.getResourceAsStream("META-INF/plugin.xml")).getElementsByTagName("*");
        for (int index = 0; index < elements.getLength(); index++) {
            Element element = (Element) elements.item(index);
            List<String> names = element.getTagName().equals("className") ? List.of(element.getTextContent())
                    : Stream.of("class", "factoryClass", "instance", "serviceImplementation").map(element::getAttribute).toList();
            for (String name : names) {
                if (!name.isEmpty()) {
                    System.out.println(Class.forName(name, true, plugin).getConstructors()[0].getName());
                }
            }
        }
    }

    private static ClassLoader loader(String[] paths, ClassLoader parent) throws Exception {
        URL[] urls = new URL[paths.length];
        for (int index = 0; index < paths.length; index++) {
            urls[index] = new File(paths[index]).toURI().toURL();
        }
        return new URLClassLoader(urls, parent);
    }
}
