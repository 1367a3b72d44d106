// flags: -mwindows -municode
/* A program that starts at wWinMain. */
#include <stdio.h>
#include <windows.h>

int WINAPI wWinMain(HINSTANCE instance, HINSTANCE previous, LPWSTR line, int show) {
    printf("%d %d %d\n", instance == GetModuleHandleW(NULL), previous == NULL, lstrlenW(line));
    return 4;
}
