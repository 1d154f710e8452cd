# frozen_string_literal: true

require "json"
require "pf2c/cli/summary"

RSpec.describe "the tables of pf2c report", :tmpdir do
  include ReportCommands

  let(:odd_name) { "say \"é\e\\" }
  let(:file) do
    SketchedProfile.new do |sketch|
      sketch.add("main:1;Shop#price:5;gsub;c/onig_match", 200)
      sketch.mark("pay", labels: { route: odd_name }) do
        sketch.add("main:2;Shop#pay:9;sleep", 700.25, state: :blocked, labels: { route: odd_name })
      end
      sketch.add("main:3;#{odd_name}:12", 100)
      sketch.add("read", 50, thread: "poller")
    end.write("a.msgpack")
  end

  def json(*) = JSON.parse(run_command(*, "--json", file).out)

  def rows(report, name) = report.fetch("tables").find { _1["name"] == name }.fetch("rows")

  it "leads with the application's lines, keeps to a screen, and names the flag for the rest" do
    text = shown_by("report", file)
    expect(text[/Line Source\n(.*)/, 1]).to eq("700 66.7% 700 0 /app/app.rb:9 Shop#pay")
    expect(text.lines.size).to be <= 45
    expect(text.lines.last).to start_with("pf2c why")
    expect(shown_by("report", *text[/--limit \d+/].split, file)).to include("Call tree", "Hottest lines", "poller")
  end

  it "has the same answer as the summary of pf2c record" do
    expect(Pf2c.const_get(:CLI)::Summary.line(file)).to end_with("; hottest: Shop#pay (67%), app.rb:9")
  end

  it "gives only the application's frames with --mine" do
    expect(shown_by("report", "--mine", "-f", "collapsed", "--ignore", "say", file).lines(chomp: true))
      .to contain_exactly("main;Shop#price 200000", "main;Shop#pay 700250", "[outside the application] 50000")
    shown_by("report", "--mine", "-o", "mine.msgpack", file)
    expect(Pf2c::Profile.load("mine.msgpack").top(limit: 2).map(&:name)).to eq(%w[Shop#pay Shop#price])
  end

  it "ranks by total with --sort" do
    firsts = %w[self total].map { rows(json("report", "--group-by", "method", "--sort", _1), "methods")[0]["method"] }
    expect(firsts).to eq(%w[sleep main])
    expect(run_command("report", "--sort", "name", file)).to refuse_with(2, "self, total")
  end

  it "gives JSON exact figures with their units, and each file and line apart" do
    report = json("report")
    expect(report).to include("metric" => "wall", "total_ms" => 1050.25, "notes" => include(/wall mode/))
    expect(rows(report, "application_lines")[0])
      .to include("self_ms" => 700.25, "cpu_ms" => 0, "file" => "/app/app.rb", "line" => 9, "method" => "Shop#pay")
    expect(rows(json("report", "--group-by", "line,file,label:route"), "groups")[0])
      .to include("total_ms" => 700.25, "file" => "/app/app.rb", "line" => 9, "label:route" => odd_name)
  end

  [%w[report --markers], %w[report --group-by label], %w[report --method pay], %w[report --group-by thread],
   %w[report], %w[annotate]].each do |command|
    it "gives every figure of #{command.join(" ")} to JSON as a number" do
      cells = json(*command).fetch("tables").flat_map { _1["rows"] }.flat_map(&:to_a)
      expect(cells).to include([/_ms\z/, 700.25]).or include(["total_ms", 1000.25])
      expect(cells.map(&:last).grep(String).grep(/\A[±+-]?[\d,.]+(%| ms)?\z/)).to be_empty
    end
  end

  it "writes its own JSON to a .json file, also when there is nothing to show" do
    shown_by("report", "--json", "--from", "1h", "--group-by", "gem", "-o", "a.json", file)
    expect(JSON.load_file("a.json")).to include("tables" => [], "notes" => [/no samples match/])
    expect(json("diff", file)).to include("before_ms" => 1050.25, "notes" => include(/No method changed/))
    expect(run_command("report", "--json", "-f", "pprof", file)).to refuse_with(2, "is for the text format")
  end
end
