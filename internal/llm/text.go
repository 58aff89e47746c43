package llm

import (
	"crypto/rand"
	"encoding/json"
	"strings"
)

// Fence puts outside text between two lines that hold a fresh random nonce, so
// that the text cannot close its own fence. The system text should name the nonce.
func Fence(text string) (fenced, nonce string) {
	nonce = rand.Text()
	return "BEGIN " + nonce + "\n" + text + "\nEND " + nonce, nonce
}

// Objects returns the outermost JSON objects in a model's answer, in order.
// It returns none if the answer is so full of broken ones that finding the rest
// would take more than linear time.
func Objects(text string) []json.RawMessage {
	var objects []json.RawMessage
	budget := 8*len(text) + 1<<16
	for {
		i := strings.IndexByte(text, '{')
		if i < 0 {
			return objects
		}
		text = text[i:]
		r := strings.NewReader(text)
		var object json.RawMessage
		if json.NewDecoder(r).Decode(&object) == nil {
			objects = append(objects, object)
			text = text[len(object):]
			continue
		}
		budget -= len(text) - r.Len()
		if budget < 0 {
			return nil
		}
		text = text[1:]
	}
}
