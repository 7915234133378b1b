package com.intellij.ui.jcef;

/**
 * Checked against JetBrains/intellij-community:
 * platform/ui.jcef/api-dump-unreviewed.txt at 06a135564d11
 */
public final class JBCefApp {
    public static native boolean isSupported();

    public static native int normalizeScaledSize(int size);
}
