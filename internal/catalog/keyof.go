package catalog

// KeyOf finds the key that a secret belongs to. Unlike Authenticate, it never waits for a newer copy.
func (v *View) KeyOf(secret string) (Key, bool) { return keys.Get(v, HashSecret(secret)) }
