package pdf

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rc4"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"slices"
)

// padding is the empty password, as ISO 32000 §7.6.4.3 pads it.
const padding = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08" +
	"\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"

// A decrypter opens the streams of a file whose password is empty. Banks send
// such files: they are encrypted only to forbid editing, and open for anyone.
type decrypter struct {
	key    []byte
	method name // V2 (RC4), AESV2 or AESV3
}

// newDecrypter returns nil if the file needs a password.
func (f *file) newDecrypter(encrypt dict) *decrypter {
	revision, user := f.number(encrypt["R"]), f.string(encrypt["U"])
	if f.name(encrypt["Filter"]) != "Standard" || len(user) < 32 {
		return nil
	}
	if revision >= 5 {
		wrapped := []byte(f.string(encrypt["UE"]))
		if len(user) < 48 || len(wrapped) < 32 || string(hashSalt(user[32:40], revision)) != user[:32] {
			return nil
		}
		return &decrypter{decryptCBC(hashSalt(user[40:48], revision), make([]byte, aes.BlockSize), wrapped[:32]), "AESV3"}
	}

	d := &decrypter{method: "V2"}
	size := min(max(int(f.number(encrypt["Length"]))/8, 5), md5.Size)
	if revision == 4 {
		d.method, size = f.name(f.dict(f.dict(encrypt["CF"])[f.name(encrypt["StmF"])])["CFM"]), md5.Size
	}
	id := ""
	if ids := f.array(f.trailer["ID"]); len(ids) > 0 {
		id = f.string(ids[0])
	}
	seed := binary.LittleEndian.AppendUint32([]byte(padding+f.string(encrypt["O"])), uint32(int64(f.number(encrypt["P"]))))
	if seed = append(seed, id...); revision == 4 && encrypt["EncryptMetadata"] == false {
		seed = append(seed, 0xff, 0xff, 0xff, 0xff)
	}
	sum := md5.Sum(seed)
	check, rounds := []byte(padding), 1
	if revision >= 3 {
		for range 50 {
			sum = md5.Sum(sum[:size])
		}
		digest := md5.Sum([]byte(padding + id))
		check, rounds = digest[:], 20
	}
	d.key = sum[:size]
	for round := range rounds {
		key := slices.Clone(d.key)
		for i := range key {
			key[i] ^= byte(round)
		}
		check = applyRC4(key, check)
	}
	if string(check) != user[:len(check)] {
		return nil
	}
	return d
}

// hashSalt is algorithm 2.B of ISO 32000-2, for an empty password.
func hashSalt(salt string, revision float64) []byte {
	first := sha256.Sum256([]byte(salt))
	key := first[:]
	for round, done := 1, revision == 5; !done; round++ {
		data := bytes.Repeat(key, 64)
		block, _ := aes.NewCipher(key[:16])
		cipher.NewCBCEncrypter(block, key[16:32]).CryptBlocks(data, data)
		sum := 0
		for _, b := range data[:16] {
			sum += int(b)
		}
		short, middle, long := sha256.Sum256(data), sha512.Sum384(data), sha512.Sum512(data)
		key = [...][]byte{short[:], middle[:], long[:]}[sum%3]
		done = round >= 64 && int(data[len(data)-1]) <= round-32
	}
	return key[:32]
}

func (d *decrypter) decrypt(s *stream) []byte {
	key := d.key
	if d.method != "AESV3" {
		seed := append(slices.Clone(key), byte(s.number), byte(s.number>>8), byte(s.number>>16), byte(s.generation), byte(s.generation>>8))
		if d.method == "AESV2" {
			seed = append(seed, "sAlT"...)
		}
		sum := md5.Sum(seed)
		key = sum[:min(len(key)+5, len(sum))]
	}
	switch {
	case d.method == "V2":
		return applyRC4(key, s.data)
	case d.method == "" || d.method == "None":
		return s.data
	case len(s.data) < 2*aes.BlockSize || len(key) < 16:
		return nil
	}
	data := decryptCBC(key, s.data[:aes.BlockSize], s.data[aes.BlockSize:len(s.data)&^(aes.BlockSize-1)])
	return data[:len(data)-min(int(data[len(data)-1]), aes.BlockSize)]
}

func applyRC4(key, data []byte) []byte {
	out := make([]byte, len(data))
	c, _ := rc4.NewCipher(key) // the key has 5 to 16 bytes
	c.XORKeyStream(out, data)
	return out
}

func decryptCBC(key, iv, data []byte) []byte {
	out := make([]byte, len(data))
	block, _ := aes.NewCipher(key) // the key has 16 or 32 bytes
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(out, data)
	return out
}
