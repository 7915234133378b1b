package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.awt.Font;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ThemeTest {
    @Test
    void whatTheBrowserMagnifiesIsTakenOutOfTheFontSizes() {
        // Fonts of 13 and 14, on a screen of 200%, in an IDE that is zoomed to 150%.
        Theme theme = new Theme(Map.of(), new Font("Inter", Font.PLAIN, 39), new Font("Mono", Font.PLAIN, 28));
        Message message = theme.magnifiedBy(2, 1.5f).message();
        assertEquals(13, message.number("font_size"));
        assertEquals(14, message.number("editor_font_size"));
    }
}
