package com.intellij.codeInsight.daemon.impl;

import com.intellij.lang.annotation.HighlightSeverity;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-impl/api-dump-unreviewed.txt at 00ae068b8aa3
 */
public class HighlightInfo {
    public native int getActualStartOffset();

    public native String getDescription();

    public native HighlightSeverity getSeverity();
}
