package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Optional;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class WhereaboutsTest {
    private static Optional<String> obstacle(String property, String value, String folder) {
        Properties system = new Properties();
        system.setProperty(property, value);
        return Whereabouts.obstacle(system, folder);
    }

    @Test
    void aRemoteClientIsStoppedAndItsHostIsNot() {
        assertTrue(obstacle("idea.platform.prefix", "JetBrainsClient", "/tmp/client").orElseThrow().contains("on the host"));
        assertTrue(obstacle("intellij.platform.product.mode", "frontend", null).orElseThrow().contains("on the host"));
        assertEquals(Optional.empty(), obstacle("intellij.platform.product.mode", "backend", "/srv/app"));
    }

    @Test
    void aProjectInWslIsStoppedInEachSpelling() {
        for (String folder : List.of("//wsl.localhost/Ubuntu/home/me/p", "//wsl$/Ubuntu/p", "\\\\WSL$\\Ubuntu\\p")) {
            assertTrue(Whereabouts.obstacle(new Properties(), folder).orElseThrow().contains("inside WSL"), folder);
        }
        for (String folder : List.of("C:/work/wsl.localhost/p", "//wsl-files/share/p", "/mnt/c/p")) {
            assertEquals(Optional.empty(), Whereabouts.obstacle(new Properties(), folder), folder);
        }
    }
}
