# frozen_string_literal: true

RSpec.describe "pf2c report", :tmpdir do
  include ReportCommands

  let(:files) do
    parent = SketchedProfile.new do |sketch|
      sketch.add("main:1;Shop#price:5", 100)
      sketch.add("main:2;sleep", 800, state: :blocked)
      sketch.add("work:7;Shop#price:5;gsub;c/onig_match", 200, thread: "worker 1", labels: { route: "/cart=1" })
      sketch.add("work:8", 400, thread: "worker 2")
    end
    [parent.write("a.msgpack"), SketchedProfile.new(pid: 200) { _1.add("child:1", 50) }.write("b.msgpack")]
  end

  def collapsed(*flags) = shown_by("report", "-f", "collapsed", *flags, *files)

  def milliseconds(*) = collapsed(*).lines.sum { _1[/\d+$/].to_i } / 1000

  {
    [] => 1550, %w[--metric cpu] => 750, %w[--thread main] => 950, %w[--thread worker*] => 600,
    %w[--thread 102 --thread 101] => 600, %w[--pid 200] => 50, %w[--pid 100 --thread main] => 900,
    %w[--label route=/cart=1] => 200, %w[--from 0.5] => 400, %w[--to 10ms] => 40,
    %w[--from 300ms --to .35s] => 100, %w[--focus price$] => 300,
    %w[--focus app\.rb --ignore sleep --ignore ^work] => 150
  }.each do |flags, expected|
    it("leaves #{expected} ms with #{flags.join(" ")}") { expect(milliseconds(*flags)).to eq(expected) }
  end

  it "drops native frames on request" do
    expect(collapsed).to include("gsub;onig_match 200000")
    expect(collapsed("--no-native")).to include("gsub 200000")
  end

  {
    %w[--thread web] => [1, 'no thread "web" (it has main, worker 1, worker 2)'],
    %w[--pid 7] => [1, "no process 7 (it has 100, 200)"], %w[--metric object] => [1, "it has cpu, wall"],
    %w[--metric live_bytes] => [1, "record with --retained --malloc"], %w[--group-by line,clas] => [2, "class?"],
    %w[--group-by label,line] => [2, "label:KEY"], %w[--group-by label:] => [2, "unknown grouping"],
    ["--group-by", ""] => [2, "1 to 4 keys"], %w[--markers --method a] => [2, "not both"],
    %w[--method Shop#prise] => [1, "did you mean Shop#price?"], %w[-o no/a.json] => [1, "cannot write no/a.json"],
    %w[--pid x] => [2, "--pid takes"], %w[--label route] => [2, "KEY=VALUE"], %w[--from -1] => [2, "--from takes"],
    %w[--from 2 --to 1] => [2, "later than --from"], %w[--focus (] => [2, "regular expression"],
    %w[--slowest 0] => [2, "above 0"], %w[--slowest 101%] => [2, "up to 100"], %w[--slowest p99] => [2, "such as 1%"],
    %w[--slower-than soon] => [2, "--slower-than takes"], %w[--last 0] => [2, "above 0"],
    ["--focus", "\xff"] => [2, "UTF-8"], %w[--limit 0] => [2, "--limit takes"], %w[--group-by gems] => [2, "gem?"],
    %w[--group-by gem -f firefox] => [2, "is for the text format"], %w[--method a --group-by gem] => [2, "not both"]
  }.each do |flags, (status, message)|
    it("refuses #{flags.inspect}") { expect(run_command("report", *flags, *files)).to refuse_with(status, message) }
  end

  it "does not write over a profile that it reads, under any name" do
    before = File.binread(files[0])
    File.symlink(files[0], "link.html")
    [["-o", files[0], "--to", "10ms", *files], ["-o", "link.html", *files],
     ["-o", "link.html", "--base", *files]].each do |arguments|
      expect(run_command("report", *arguments)).to refuse_with(2, "is a profile to read")
    end
    expect(File.binread(files[0])).to eq(before)
  end

  it "prints text without colour unless on a terminal" do
    expect(shown_by("report", *files)).to include("4 threads, 2 processes", "800 51.6% in sleep")
    expect(shown_by("report", *files)).not_to include("\e")
  end

  it "colours and fits a terminal, and keeps binary formats off it" do
    stub_const("ENV", ENV.to_h.merge("COLUMNS" => "50", "TERM" => "xterm", "NO_COLOR" => ""))
    terminal = -> { StringIO.new(+"").tap { _1.define_singleton_method(:tty?) { true } } }
    text = run_command("report", *files, out: terminal.call).out
    expect(text).to include("\e[1m")
    expect(text.gsub(/\e\[\d+m/, "").lines(chomp: true).map(&:size).max).to be_between(40, 50)
    expect(run_command("report", "-f", "pprof", *files, out: terminal.call)).to refuse_with(2, "binary")
  end

  it "says when the filters leave nothing, in every view and format" do
    [[], %w[--group-by gem], %w[--method price]].each do |view|
      expect(shown_by("report", "--from", "99999999999999h", *view, *files)).to include("no samples match the filters")
    end
    [%w[report -f collapsed], %w[report -o a.pb.gz], %w[annotate]].each do |command|
      expect(run_command(*command, "--focus", "nothing", *files))
        .to have_attributes(status: 0, err: "pf2c: warning: no samples match the filters\n")
    end
  end

  it "names the labels that there are" do
    expect(run_command("report", "--label", "route=/", *files).err).to include("no label route=/ (it has /cart=1)")
    expect(run_command("report", "--label", "job=a", *files).err).to include("no label job (it has route)")
  end

  it "reads the profiles in a directory" do
    FileUtils.mkdir_p(%w[all/sub.msgpack none])
    FileUtils.cp(files, "all")
    File.write("all/begun.msgpack", "")
    ["all/.hidden.msgpack", "all/notes.txt"].each { File.write(_1, "no profile") }
    expect(shown_by("report", "-f", "collapsed", "all")).to eq(collapsed)
    expect(run_command("report", "-o", "all/a.msgpack", "all")).to refuse_with(2, "is a profile to read")
    expect(run_command("report", "none")).to refuse_with(1, "none holds no .msgpack profiles")
  end

  it "finds a method by the end of its name" do
    expect(shown_by("report", "--method", "price", *files)).to include("200 66.7% work", "100 33.3% main")
    expect(shown_by("report", "--method", "gsub", *files)).to include("Native function", "200 100.0% onig_match")
    expect(shown_by("report", "--method", "onig", *files)).to include("200 100.0% gsub /app/app.rb:5")
  end

  it "groups" do
    expect(shown_by("report", "--group-by", "process", *files)).to include("1,500 96.8% 100 ruby app.rb\n50 3.2% 200")
  end

  it "warns of damage on stderr, and goes on" do
    File.binwrite("cut", File.binread(files[0]) + File.binread(files[1], 60))
    expect(run_command("report", "cut")).to have_attributes(status: 0, out: /sleep/, err: /\Apf2c: warning: cut: /)
  end
end
