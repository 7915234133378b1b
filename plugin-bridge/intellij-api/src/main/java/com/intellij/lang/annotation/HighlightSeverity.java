package com.intellij.lang.annotation;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-api/src/com/intellij/lang/annotation/HighlightSeverity.java at 0259cbd62dc0
 */
public class HighlightSeverity implements Comparable<HighlightSeverity> {
    public static final HighlightSeverity WARNING = null;

    public static final HighlightSeverity ERROR = null;

    public native int compareTo(HighlightSeverity other);
}
