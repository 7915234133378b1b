package dev.countersign;

import java.nio.file.Path;
import java.util.Map;
import java.util.StringJoiner;

/** The native core, loaded into this JVM. A method that fails throws {@link CountersignException}. */
public final class Core {
    private static final String SUPERVISOR = "countersign";
    private static final String WINDOW = "countersign-window";

    private final Bundle bundle;
    private final String environment;

    Core(Bundle bundle, Map<String, String> environment) {
        Native.load(bundle);
        this.bundle = bundle;
        StringJoiner json = new StringJoiner(",", "{", "}");
        environment.forEach((name, value) -> json.add(quote(name) + ":" + quote(value)));
        this.environment = json.toString();
    }

    /**
     * Loads the natives that are packaged with this class. It reads and writes files, so keep it off a UI thread.
     *
     * @param environment names the user's folders, and is what {@code claude} gets after the environment filter
     */
    public static Core load(Map<String, String> environment) {
        Bundle.Source packaged = name -> Core.class.getResourceAsStream("natives/" + name);
        Bundle bundle = new Bundle(packaged, Platform.current(), environment);
        // Now, before the core starts any process: one that inherited a file in mid-write would keep it from running.
        bundle.executable(SUPERVISOR);
        bundle.executable(WINDOW);
        return new Core(bundle, environment);
    }

    /** Starts a conversation in the default mode, with the user's {@code claude}. */
    public Conversation open(Path project) {
        return open(project, "default", null);
    }

    /**
     * Starts a conversation.
     *
     * @param mode as for {@code countersign serve --mode}, or null for the one that the user last picked in this project
     * @param claude the executable, or null to find the user's
     */
    public Conversation open(Path project, String mode, Path claude) {
        String options = "{\"project\":" + quote(project.toAbsolutePath())
                + (mode == null ? ",\"remember_mode\":true" : ",\"mode\":" + quote(mode))
                + ",\"claude\":" + (claude == null ? "null" : quote(claude.toAbsolutePath()))
                + ",\"supervisor\":" + quote(bundle.executable(SUPERVISOR))
                + ",\"environment\":" + environment + "}";
        return new NativeConversation(Native.open(Native.bytes(options)));
    }

    /** The page as one HTML document, with its content security policy in a meta tag. */
    public String page() {
        return Native.text(Native.page());
    }

    /** The {@code countersign-window} executable, which shows the page and relays its messages on stdio. */
    public Path window() {
        return bundle.executable(WINDOW);
    }

    /** The text of {@code policy.toml}. */
    public String readPolicy() {
        return Native.text(Native.readPolicy(Native.bytes(environment)));
    }

    /** Replaces {@code policy.toml}, unless the text is not a valid policy. */
    public void writePolicy(String text) {
        Native.writePolicy(Native.bytes(environment), Native.bytes(text));
    }

    private static String quote(Object value) {
        StringBuilder json = new StringBuilder("\"");
        for (char c : value.toString().toCharArray()) {
            json.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
        }
        return json.append('"').toString();
    }
}
