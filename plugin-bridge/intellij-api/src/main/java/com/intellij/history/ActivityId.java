package com.intellij.history;

/**
 * Checked against JetBrains/intellij-community:
 * platform/lvcs-api/api-dump-experimental.txt at 78e622dc27c2
 */
public final class ActivityId {
    public ActivityId(String provider, String kind) {}
}
