package dev.countersign;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Packages natives in memory, as {@code scripts/package-plugin} does in a jar. */
final class Natives {
    private Natives() {}

    /** The files of a bundle, which a test may then damage. */
    static Map<String, byte[]> pack(Platform platform, Map<String, byte[]> files) throws NoSuchAlgorithmException {
        Map<String, byte[]> packed = new HashMap<>();
        StringBuilder sums = new StringBuilder();
        for (var file : files.entrySet()) {
            packed.put(platform + "/" + file.getKey(), file.getValue());
            byte[] sum = MessageDigest.getInstance("SHA-256").digest(file.getValue());
            sums.append(HexFormat.of().formatHex(sum)).append("  ").append(file.getKey()).append('\n');
        }
        packed.put(platform + "/SHA256SUMS", sums.toString().getBytes(UTF_8));
        return packed;
    }

    static Bundle.Source source(Map<String, byte[]> packed) {
        return name -> packed.containsKey(name) ? new ByteArrayInputStream(packed.get(name)) : null;
    }

    /** Cargo's debug build, in a scratch home whose {@code claude} starts and then only listens. */
    static Core core(Path home) throws IOException, NoSuchAlgorithmException {
        Platform platform = Platform.current();
        Map<String, byte[]> files = new HashMap<>();
        for (String name : List.of(platform.library(), platform.executable("countersign"))) {
            files.put(name, Files.readAllBytes(Path.of(System.getProperty("countersign.natives"), name)));
        }
        Map<String, String> environment = Map.of("HOME", home.toString(), "PATH", "/usr/bin:/bin");
        Core core = new Core(new Bundle(source(pack(platform, files)), platform, environment), environment);

        Path claude = Files.writeString(home.resolve("claude"), """
                #!/bin/sh
                [ "$1" != --version ] || { echo "99.0.0 (Claude Code)"; exit; }
                echo $$ >"$HOME/started"
                exec cat >/dev/null
                """);
        claude.toFile().setExecutable(true);
        core.writePolicy("claude = '" + claude + "'\nsandbox = false\n");
        return core;
    }
}
