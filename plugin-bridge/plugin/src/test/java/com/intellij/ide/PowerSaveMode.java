package com.intellij.ide;

/** An IDE that saves power. */
public class PowerSaveMode {
    public static boolean isEnabled() {
        return true;
    }
}
