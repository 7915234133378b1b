package com.intellij.ide;

/**
 * Checked against JetBrains/intellij-community:
 * platform/core-api/src/com/intellij/ide/PowerSaveMode.java at dcaeb8f8c778
 */
public class PowerSaveMode {
    public static native boolean isEnabled();
}
