package com.intellij.codeInsight.daemon.impl;

import com.intellij.lang.annotation.HighlightSeverity;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.fileEditor.FileEditor;
import com.intellij.openapi.project.Project;
import com.intellij.util.Processor;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-impl/api-dump-unreviewed.txt at 00ae068b8aa3
 */
public abstract class DaemonCodeAnalyzerEx {
    public static native boolean isHighlightingCompleted(FileEditor editor, Project project);

    public static native boolean processHighlights(Document document, Project project, HighlightSeverity least,
            int start, int end, Processor<? super HighlightInfo> processor);
}
