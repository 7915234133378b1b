/*
 * Stands in for Git for Windows: as NAME.exe, it runs Linux's NAME in the same folder.
 *
 * A Linux process cannot use Wine's pipes, so the three streams pass through files. An argument or a variable that
 * is a whole Windows path is given in Linux's spelling.
 */

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define STREAMS 3

typedef char *(CDECL *UnixName)(const WCHAR *);
typedef LONG(WINAPI *Spawn)(char *const *arguments, int wait);

static char *const SCRIPT = "cd \"$1\" && exec <\"$2\" >\"$3\" 2>\"$4\" && shift 4 && exec env -i \"$@\"";

static char *for_linux(const WCHAR *text) {
    if (iswalpha(text[0]) && text[1] == L':' && (text[2] == L'\\' || text[2] == L'/')) {
        UnixName unix_name = (UnixName)(void *)GetProcAddress(GetModuleHandleA("kernel32"), "wine_get_unix_file_name");
        char *name = unix_name(text);
        if (name) return name;
    }
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

static char *assignment(const WCHAR *variable) {
    char *whole = for_linux(variable), *value = for_linux(wcschr(variable, L'=') + 1);
    char *joined = malloc(strlen(whole) + strlen(value) + 1);
    sprintf(joined, "%.*s%s", (int)(strchr(whole, '=') + 1 - whole), whole, value);
    return joined;
}

static void copy(FILE *from, FILE *to) {
    char buffer[65536];
    for (size_t count; (count = fread(buffer, 1, sizeof buffer, from)) > 0;) fwrite(buffer, 1, count, to);
    fflush(to);
}

int wmain(int count, WCHAR **given, WCHAR **environment) {
    int variables = 0, used = 0;
    while (environment[variables]) variables++;
    char **arguments = calloc(count + variables + 16, sizeof *arguments);
    WCHAR folder[4096], program[MAX_PATH], files[STREAMS][MAX_PATH];
    GetCurrentDirectoryW(ARRAYSIZE(folder), folder);
    GetModuleFileNameW(NULL, program, MAX_PATH);
    *wcsrchr(program, L'.') = 0;

    arguments[used++] = "/bin/sh";
    arguments[used++] = "-c";
    arguments[used++] = SCRIPT;
    arguments[used++] = "bridge";
    arguments[used++] = for_linux(folder);
    for (int stream = 0; stream < STREAMS; stream++) {
        _setmode(stream, _O_BINARY);
        GetTempFileNameW(L"C:\\windows\\temp", L"io", 0, files[stream]);
        arguments[used++] = for_linux(files[stream]);
    }
    for (int index = 0; index < variables; index++) {
        if (wcschr(environment[index], L'=') > environment[index]) arguments[used++] = assignment(environment[index]);
    }
    arguments[used++] = "PATH=/usr/bin:/bin";
    arguments[used++] = for_linux(wcsrchr(program, L'\\') + 1);
    for (int index = 1; index < count; index++) arguments[used++] = for_linux(given[index]);

    FILE *input = _wfopen(files[0], L"wb");
    if (GetFileType(GetStdHandle(STD_INPUT_HANDLE)) == FILE_TYPE_PIPE) copy(stdin, input);
    fclose(input);
    Spawn spawn = (Spawn)(void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    LONG status = spawn(arguments, TRUE);
    for (int stream = 1; stream < STREAMS; stream++) {
        FILE *output = _wfopen(files[stream], L"rb");
        copy(output, stream == 1 ? stdout : stderr);
        fclose(output);
    }
    for (int stream = 0; stream < STREAMS; stream++) DeleteFileW(files[stream]);
    return status;
}
