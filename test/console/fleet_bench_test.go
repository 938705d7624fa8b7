package console

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/pkg/errors"
)

// BenchmarkFleetPage times the whole request for the fleet of 1,000 claims: first alone, and then while another
// page is open, as it is when a filter changes.
func BenchmarkFleetPage(b *testing.B) {
	documents, _, _ := strings.Cut(storeAPI(b, "bench"), "  - name: replica")
	for i := range 19 {
		documents += stores("bench", fmt.Sprint("bench-", i), "store", 50, "{}")
	}
	applyYAML(b, documents+stores("bench", "bench-failing", "store", 50, `{tier: "not valid"}`))

	jar, err := cookiejar.New(nil)
	must(b, err)
	client := &http.Client{Jar: jar}
	read := func(b *testing.B, address string) string {
		response, err := client.Get(address)
		must(b, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		must(b, err)
		return string(body)
	}
	entered, err := client.Get(adminLink)
	must(b, err)
	must(b, entered.Body.Close())
	base, _, _ := strings.Cut(entered.Request.URL.String(), "/catalog")
	stream := func() io.Closer {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, base+"/fleet", nil)
		must(b, err)
		request.Header.Set("Accept", "text/event-stream")
		response, err := client.Do(request)
		must(b, err)
		_, err = bufio.NewReader(response.Body).ReadString('\n')
		must(b, err)
		return response.Body
	}
	eventually(b, func() error {
		if !strings.Contains(read(b, base+"/fleet?composition=bench&health=Healthy"), "of 950") {
			return errors.New("not all claims are healthy")
		}
		return nil
	})
	measure := func(b *testing.B) {
		var page string
		for b.Loop() {
			page = read(b, base+"/fleet?composition=bench")
		}
		if !strings.Contains(page, "1–50 of 1000") {
			b.Fatalf("the page lacks claims: %s", page)
		}
		b.ReportMetric(float64(len(page))/1024, "KiB/page")
	}
	b.Run("alone", measure)
	open := stream()
	defer func() { _ = open.Close() }()
	b.Run("watched", measure)
}
