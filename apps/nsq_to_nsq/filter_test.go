package main

import "testing"

func TestFilter(t *testing.T) {
	has := filter{field: "k"}
	is := func(value string) filter { return filter{field: "k", value: value} }
	keep := filter{keep: []string{"z", "a"}}
	tests := []struct {
		filter  filter
		body    string
		verdict verdict
		want    string // if not the body
	}{
		{has, `{ "k": null }`, pass, ""},
		{has, `{"K":1,"a":{"k":1}}`, mismatch, ""},
		{has, `not json`, notObject, ""},
		{has, `null`, notObject, ""},
		{has, `[{"k":1}]`, notObject, ""},
		{has, `{"k":1} {}`, notObject, ""},
		{is("é"), `{"k": "\u00e9"}`, pass, ""},
		{is("v"), `{"k":"V"}`, mismatch, ""},
		{is("v"), `{}`, missingField, ""},
		{is("10"), `{"k":1e1}`, pass, ""},
		{is("10.0"), `{"k":10}`, pass, ""},
		{is("10.0"), `{"k":"10"}`, mismatch, ""},
		{is("9007199254740993"), `{"k":9007199254740993}`, pass, ""},
		{is("9007199254740993"), `{"k":9007199254740992}`, mismatch, ""},
		{is("true"), `{"k":true}`, mismatch, ""},
		{is("null"), `{"k":null}`, mismatch, ""},
		{keep, `{"b":1}`, pass, `{}`},
		{keep, `{"z": 9007199254740993, "b": 1, "a": [{"y": 1.50, "x": null}]}`, pass, `{"a":[{"x":null,"y":1.50}],"z":9007199254740993}`},
		{filter{"k", "1", []string{"a"}}, `{"k":1,"a":"b"}`, pass, `{"a":"b"}`},
	}
	for _, tt := range tests {
		if tt.verdict == pass && tt.want == "" {
			tt.want = tt.body
		}
		if got, verdict := tt.filter.apply([]byte(tt.body)); verdict != tt.verdict || string(got) != tt.want {
			t.Errorf("%+v on %s: got %s and verdict %d, want %s and %d", tt.filter, tt.body, got, verdict, tt.want, tt.verdict)
		}
	}
}
