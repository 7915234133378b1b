package com.intellij.ui.jcef;

/** Takes the declaration's place in tests: an IDE that claims to have a browser. */
public final class JBCefApp {
    private JBCefApp() {}

    public static boolean isSupported() {
        return true;
    }
}
