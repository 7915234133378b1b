package dev.countersign.intellij;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AnalysisTest {
    /** Any other call of the IDE would fail here, since only its declarations are there. */
    @Test
    void inPowerSaveModeNoAnalysisIsWaitedFor() {
        assertEquals(Optional.empty(), Analysis.of(null, Path.of("a.rs")));
    }
}
