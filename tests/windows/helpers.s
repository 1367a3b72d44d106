# Stand-ins for MSVC's x86 run-time routines, with the traits that they are known by, and code as only MSVC writes it.
.intel_syntax noprefix
.text
probe:
    push ecx
    lea ecx, [esp + 4]
    sub ecx, eax
    mov eax, esp
1:  sub eax, 0x1000
    test [eax], eax
    cmp ecx, eax
    jb 1b
    mov eax, ecx
    pop ecx
    xchg esp, eax
    push [eax]
    ret
check_cookie:
    cmp ecx, [cookie]
    jne 1f
    ret
1:  jmp failed
failed:
    int 0x29
shift_left:
    cmp cl, 64
    jae 1f
    shld edx, eax, cl
    shl eax, cl
    ret
1:  xor eax, eax
    xor edx, edx
    ret
build_frame:
    push dword ptr fs:[0]
    mov eax, [esp + 8]
    mov [esp + 8], ebp
    lea ebp, [esp + 8]
    mov fs:[0], esp
    sub esp, eax
    push [ebp - 4]
    ret
build_frame_for_cpp:
    push eax
    push dword ptr fs:[0]
    lea eax, [esp + 12]
    sub esp, [esp + 12]
    mov [eax], ebp
    mov ebp, eax
    push [ebp - 4]
    mov dword ptr [ebp - 4], -1
    lea eax, [ebp - 12]
    mov fs:[0], eax
    ret
check_and_leave:
    mov ecx, [ebp - 12]
    xor ecx, ebp
    call check_cookie
    jmp leave_frame
leave_frame:
    mov ecx, [ebp - 8]
    mov fs:[0], ecx
    pop ecx
    leave
    push ecx
    ret

.globl _guarded, _shifted, _sparse, _framed, _destroys, _borrows
_guarded:
    push ebp
    mov ebp, esp
    mov eax, 0x2000
    call probe
    mov eax, [cookie]
    xor eax, ebp
    mov [ebp - 4], eax
    mov eax, [ebp + 8]
    inc eax
    mov ecx, [ebp - 4]
    xor ecx, ebp
    call check_cookie
    leave
    ret
_shifted:
    mov eax, [esp + 4]
    mov edx, [esp + 8]
    mov ecx, 5
    call shift_left
    ret
_framed:
    push 8
    call build_frame
    mov eax, [ebp + 8]
    add eax, [ebp + 12]
    call check_and_leave
    ret 8
_destroys:
    push 4
    mov eax, offset handler
    call build_frame_for_cpp
    mov dword ptr [ebp - 16], 55
    and dword ptr [ebp - 4], 0
    call [ebp + 8]
    call check_and_leave
    ret
handler:
    mov eax, offset description
    jmp failed
cleanup:
    lea ecx, [ebp - 16]
    jmp destructor
destructor:
    inc dword ptr [ecx]
    ret
_borrows:
    push esi
    mov esi, [esp + 8]
    call hands_on_esi
    pop esi
    ret
hands_on_esi:
    push edi
    mov edi, 2
    call reads_esi_and_edi
    pop edi
    ret
reads_esi_and_edi:
    lea eax, [esi + 4 * edi + 77]
    ret
_sparse:
    mov eax, [esp + 4]
    sub eax, 100
    cmp eax, 6
    ja 3f
    movzx eax, byte ptr [eax + indices]
    jmp [4 * eax + cases]
1:  mov eax, 111
    ret
2:  mov eax, 222
    ret
3:  xor eax, eax
    ret
cases: .long 1b, 2b, 3b
indices: .byte 0, 2, 2, 1, 2, 2, 0

.data
cookie: .long 0xbb40e64e
description: .long 0x19930522, 1, states, 0, 0, 0, 0
states: .long -1, cleanup
