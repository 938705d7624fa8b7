package comptest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pkg/errors"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Time     string `xml:"time,attr"`

	elapsed time.Duration
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	File string `xml:"file,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) add(r Result) {
	c.Tests++
	if len(r.Failures) > 0 {
		c.Failures++
	}
	c.elapsed += r.Elapsed
	c.Time = seconds(c.elapsed)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// WriteJUnit writes results as JUnit XML, with a suite for each test.
func WriteJUnit(w io.Writer, results []Result) error {
	var report junitReport
	var suite *junitSuite
	for _, r := range results {
		if suite == nil || suite.Name != r.Test || suite.File != r.File {
			suite = &junitSuite{Name: r.Test, File: r.File}
			report.Suites = append(report.Suites, suite)
		}
		c := junitCase{Name: r.Case, Class: r.Test, File: r.File, Line: r.Line, Time: seconds(r.Elapsed)}
		if len(r.Failures) > 0 {
			first, _, _ := strings.Cut(r.Failures[0], "\n")
			c.Failure = &junitFailure{Message: first, Text: strings.Join(r.Failures, "\n")}
		}
		suite.Cases = append(suite.Cases, c)
		suite.add(r)
		report.add(r)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return errors.Wrap(err, "cannot write the JUnit report")
}
