package dev.countersign.host;

import com.google.gson.JsonObject;
import java.awt.Color;
import java.awt.Font;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import javax.swing.UIManager;

/** The colours and fonts that the page follows. */
public record Theme(Map<String, Color> colors, Font font, Font editorFont) {
    /** Swing's current look and feel, under the keys that JetBrains' themes set, with the editor's own scheme. */
    public static Theme current(Color editorBackground, Font editorFont) {
        Map<String, Color> colors = new LinkedHashMap<>();
        colors.put("background", first("ToolWindow.background", "Panel.background"));
        colors.put("foreground", first("Label.foreground"));
        colors.put("muted", first("Label.infoForeground", "ContextHelp.foreground", "Label.disabledForeground"));
        colors.put("border", first("Component.borderColor", "Separator.foreground"));
        colors.put("accent", first("Link.activeForeground", "Component.focusColor"));
        colors.put("selection", first("TextArea.selectionBackground"));
        colors.put("editor_background", editorBackground);
        colors.values().removeIf(Objects::isNull);
        return new Theme(colors, Objects.requireNonNullElse(UIManager.getFont("Label.font"), editorFont), editorFont);
    }

    /**
     * For a browser that magnifies the page itself. Both fonts have the screen's scale in their size already, and the
     * first has the IDE's zoom too.
     */
    public Theme magnifiedBy(float screenScale, float zoom) {
        return new Theme(colors, font.deriveFont(font.getSize2D() / screenScale / zoom),
                editorFont.deriveFont(editorFont.getSize2D() / screenScale));
    }

    private static Color first(String... keys) {
        return Stream.of(keys).map(UIManager::getColor).filter(Objects::nonNull).findFirst().orElse(null);
    }

    Message message() {
        Color background = colors.getOrDefault("background", Color.WHITE);
        double luma = 0.299 * background.getRed() + 0.587 * background.getGreen() + 0.114 * background.getBlue();
        Message message = Message.of("theme").with("dark", luma < 128)
                .with("font", font.getName()).with("font_size", font.getSize())
                .with("editor_font", editorFont.getName()).with("editor_font_size", editorFont.getSize());
        JsonObject hex = new JsonObject();
        colors.forEach((name, color) -> hex.addProperty(name, String.format("#%06x", color.getRGB() & 0xffffff)));
        message.fields().add("colors", hex);
        return message;
    }
}
