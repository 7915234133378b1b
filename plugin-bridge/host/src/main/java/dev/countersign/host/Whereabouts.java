package dev.countersign.host;

import java.util.Optional;
import java.util.Properties;
import java.util.regex.Pattern;

/** Whether a {@code claude} that this process starts would be on the system that the project is on. */
public final class Whereabouts {
    private static final Pattern IN_WSL = Pattern.compile("(?i)[/\\\\]{2}(wsl\\$|wsl\\.localhost)[/\\\\]");

    private Whereabouts() {}

    /** Why nothing may start, in words for the user. {@code folder} is null for a project without one. */
    public static Optional<String> obstacle(Properties system, String folder) {
        // The platform's own tests for this are internal or newer than 2025.1. They read these properties.
        if ("JetBrainsClient".equals(system.getProperty("idea.platform.prefix"))
                || "frontend".equals(system.getProperty("intellij.platform.product.mode"))) {
            return Optional.of("This is a Remote Development client, so claude would run on this machine and not where"
                    + " the project is. Install Countersign on the host instead.");
        }
        if (folder == null) {
            return Optional.of("This project has no folder to work in.");
        }
        if (IN_WSL.matcher(folder).lookingAt()) {
            return Optional.of("This project is inside WSL, so Windows' claude would run its commands on the wrong"
                    + " system. Open it in an IDE that runs inside WSL, or run countersign there.");
        }
        return Optional.empty();
    }
}
