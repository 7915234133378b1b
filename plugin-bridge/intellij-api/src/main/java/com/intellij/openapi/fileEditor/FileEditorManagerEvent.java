package com.intellij.openapi.fileEditor;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-api/src/com/intellij/openapi/fileEditor/FileEditorManagerListener.java at 06130141cb3d
 *
 * <p>Only its name is used, in a descriptor.
 */
public final class FileEditorManagerEvent {}
