package gotemplate

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/pkg/errors"
)

// repeatableCryptoFuncs return values of the right form, which other functions accept.
// Anyone can work them out, so they protect nothing.
func (in *instance) repeatableCryptoFuncs() template.FuncMap {
	hash := func(string) string { return "$2a$10$" + in.randomText(letters+digits, 53) }
	functions := template.FuncMap{
		"bcrypt": hash,
		"htpasswd": func(user, password string) string {
			if strings.Contains(user, ":") {
				return library()["htpasswd"].(func(string, string) string)(user, password)
			}
			return user + ":" + hash(password)
		},
		"encryptAES": func(password, text string) (string, error) {
			return encryptAES(password, text, in.randomBytes(aes.BlockSize))
		},
		"genPrivateKey": func(kind string) (string, error) {
			if !slices.Contains([]string{"", "rsa", "dsa", "ecdsa", "ed25519"}, kind) {
				return library()["genPrivateKey"].(func(string) string)(kind), nil
			}
			_, key, err := in.placeholderPair(nil)
			return key, err
		},
	}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		functions[name] = in.placeholderCertificate(library()[name], true)
		functions[name+"WithKey"] = in.placeholderCertificate(library()[name+"WithKey"], false)
	}
	return functions
}

// placeholderCertificate lets Sprig's function check the arguments and make the
// result, whose type is private, and then replaces what is random in it.
func (in *instance) placeholderCertificate(generate any, newKey bool) any {
	fn := reflect.ValueOf(generate)
	return reflect.MakeFunc(fn.Type(), func(args []reflect.Value) []reflect.Value {
		results := fn.Call(args)
		if !results[1].IsNil() {
			return results
		}
		pair := reflect.New(results[0].Type()).Elem()
		pair.Set(results[0])
		err := in.replacePair(pair.FieldByName("Cert"), pair.FieldByName("Key"), newKey)
		return []reflect.Value{pair, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

// replacePair keeps a key that the template gave, and certifies that one, so that
// the pair can still sign.
func (m *meter) replacePair(certificate, key reflect.Value, newKey bool) error {
	var public any
	if block, _ := pem.Decode([]byte(certificate.String())); block != nil && !newKey {
		generated, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return errors.WithStack(err)
		}
		public = generated.PublicKey
	}
	certificateText, keyText, err := m.placeholderPair(public)
	certificate.SetString(certificateText)
	if newKey {
		key.SetString(keyText)
	}
	return err
}

// placeholderPair certifies a public key, or else that of its new key. It uses
// Ed25519, whose keys and signatures follow from a seed.
func (m *meter) placeholderPair(public any) (certificate, key string, err error) {
	private := ed25519.NewKeyFromSeed(m.randomBytes(ed25519.SeedSize))
	if public == nil {
		public = private.Public()
	}
	self := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: fixedTime(), NotAfter: fixedTime()}
	certificateDER, err := x509.CreateCertificate(nil, self, self, public, private)
	if err != nil {
		return "", "", errors.WithStack(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})), errors.WithStack(err)
}

// encryptAES writes what Sprig's decryptAES reads.
func encryptAES(password, text string, iv []byte) (string, error) {
	if text == "" {
		return "", nil
	}
	var key [32]byte
	copy(key[:], password)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", errors.WithStack(err)
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	data := append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, iv).CryptBlocks(data, data)
	return base64.StdEncoding.EncodeToString(slices.Concat(iv, data)), nil
}
