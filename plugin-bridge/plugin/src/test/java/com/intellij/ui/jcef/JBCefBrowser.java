package com.intellij.ui.jcef;

import java.util.ArrayList;
import java.util.List;

/** Takes the declaration's place in tests, and notes what happens to it. */
public final class JBCefBrowser extends JBCefBrowserBase {
    public static final List<String> EVENTS = new ArrayList<>();

    public JBCefBrowser() {
        EVENTS.add("made");
    }

    @Override
    public void dispose() {
        EVENTS.add("disposed");
    }
}
