package dev.countersign.intellij;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.intellij.ui.jcef.JBCefBrowser;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EmbeddedTest {
    @Test
    void aBrowserThatFailsHalfMadeIsDisposedOfAndLeavesTheWayToAWindow() {
        assertEquals(Optional.empty(), Embedded.open(() -> {}));
        assertEquals(List.of("made", "disposed"), JBCefBrowser.EVENTS);
    }

    /** The declaration of the event queue has no code, so calling it is a LinkageError. */
    @Test
    void anIdeWithoutOurDispatcherStillShowsThePage() {
        assertDoesNotThrow(() -> new Embedded(null, () -> {}).claimKeys(null));
    }
}
