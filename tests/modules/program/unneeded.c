/* Only a weak reference names this, which takes no member from an archive. */
int optional(void) { return 77; }
