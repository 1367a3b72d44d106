/* win32.h: the declarations that go into the table of Windows prototypes. Only windows.py reads it. */
#define WIN32_LEAN_AND_MEAN
#define SECURITY_WIN32
#define PSAPI_VERSION 1
#define __USE_MINGW_ANSI_STDIO 0
#define __CRT__NO_INLINE
/* The processor's intrinsics are most of the text that clang would read, and none is an import. */
#define __X86INTRIN_H
#define __EMMINTRIN_H
#define __IMMINTRIN_H
#define __INTRIN_H_

#include <winsock2.h>
#include <windows.h>
#include <ws2tcpip.h>

#include <aclapi.h>
#include <bcrypt.h>
#include <combaseapi.h>
#include <commctrl.h>
#include <commdlg.h>
#include <iphlpapi.h>
#include <mmsystem.h>
#include <ole2.h>
#include <psapi.h>
#include <sddl.h>
#include <security.h>
#include <shellapi.h>
#include <shlwapi.h>
#include <tlhelp32.h>
#include <userenv.h>
#include <wincrypt.h>
#include <wininet.h>
#include <winsvc.h>
#include <winternl.h>

#include <assert.h>
#include <conio.h>
#include <ctype.h>
#include <direct.h>
#include <errno.h>
#include <float.h>
#include <io.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <mbstring.h>
#include <process.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <wchar.h>

/* What programs import from the C run-time, though no header declares it for this one of its versions. */
typedef void (*Initialiser)(void);
void _initterm(Initialiser *first, Initialiser *last);
int _initterm_e(int (**first)(void), int (**last)(void));
int __getmainargs(int *argc, char ***argv, char ***envp, int expands, void *start_info);
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***envp, int expands, void *start_info);
void __set_app_type(int type);
void _lock(int lock);
void _unlock(int lock);
int ___mb_cur_max_func(void);
unsigned ___lc_codepage_func(void);
int __stdio_common_vfprintf(unsigned long long options, FILE *file, const char *format, void *locale, va_list arguments);
int __stdio_common_vfwprintf(unsigned long long options, FILE *file, const wchar_t *format, void *locale, va_list arguments);
int __stdio_common_vsprintf(unsigned long long options, char *buffer, size_t size, const char *format, void *locale, va_list arguments);
int __stdio_common_vsprintf_s(unsigned long long options, char *buffer, size_t size, const char *format, void *locale, va_list arguments);
int __stdio_common_vswprintf(unsigned long long options, wchar_t *buffer, size_t size, const wchar_t *format, void *locale, va_list arguments);
int __stdio_common_vswprintf_s(unsigned long long options, wchar_t *buffer, size_t size, const wchar_t *format, void *locale, va_list arguments);
int __stdio_common_vsscanf(unsigned long long options, const char *text, size_t size, const char *format, void *locale, va_list arguments);
__attribute__((noreturn)) void _amsg_exit(int error);
__attribute__((noreturn)) void terminate(void);
__attribute__((noreturn)) void __std_terminate(void);
__attribute__((noreturn)) void _invalid_parameter_noinfo_noreturn(void);
__attribute__((noreturn)) void __stdcall _CxxThrowException(void *object, void *type);
#ifdef _WIN64
int __intrinsic_setjmp(void *buffer, void *frame);
int __intrinsic_setjmpex(void *buffer, void *frame);
#endif

/* And those of <shlobj.h>, which is very large, that programs use most. */
HRESULT WINAPI SHGetFolderPathA(HWND window, int folder, HANDLE token, DWORD flags, LPSTR path);
HRESULT WINAPI SHGetFolderPathW(HWND window, int folder, HANDLE token, DWORD flags, LPWSTR path);
HRESULT WINAPI SHGetKnownFolderPath(const GUID *folder, DWORD flags, HANDLE token, PWSTR *path);
BOOL WINAPI SHGetSpecialFolderPathA(HWND window, LPSTR path, int folder, BOOL creates);
BOOL WINAPI SHGetSpecialFolderPathW(HWND window, LPWSTR path, int folder, BOOL creates);

/* What start-up code calls. WinMain and wWinMain are in <winbase.h>. */
int wmain(int argc, wchar_t **argv, wchar_t **envp);
BOOL WINAPI DllMain(HINSTANCE instance, DWORD reason, LPVOID reserved);
BOOL WINAPI DllEntryPoint(HINSTANCE instance, DWORD reason, LPVOID reserved);
void NTAPI tls_callback(PVOID module, DWORD reason, PVOID reserved);
