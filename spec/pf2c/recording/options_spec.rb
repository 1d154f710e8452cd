# frozen_string_literal: true

require "optparse"
require "pathname"
require "stringio"
require "tempfile"
require "pf2c/recording/options"

RSpec.describe "Pf2c::Options", :tmpdir do
  let(:options) { Pf2c.const_get(:Options) }

  def resolve(env: {}, default_config: nil, **keywords) = options.resolve(keywords, env:, default_config:)

  def config(text, name: "pf2c.yml") = name.tap { File.binwrite(name, text) }

  def refuse(message) = raise_error(ArgumentError, message)

  it "has defaults" do
    expect(resolve).to be_frozen.and have_attributes(
      time_mode: :cpu, interval_ms: eql(9.0), threads: :all, out: nil, format: nil, children: true,
      flush_s: eql(2.0), labels: {}, native: true, native_lines: false
    )
  end

  it "puts a keyword over a variable over the file over the default, label by label" do
    file = config("interval_ms: 3\nflush_s: 3\nchildren: no\nlabels: {a: file, b: file, c: file}")
    env = { "PF2C_INTERVAL_MS" => "2", "PF2C_FLUSH_S" => "2.5", "PF2C_LABELS" => "a=variable, b=variable" }

    expect(resolve(interval_ms: 1, labels: { a: :keyword }, config: file, env:)).to have_attributes(
      interval_ms: 1, flush_s: 2.5, children: false, time_mode: :cpu,
      labels: { "a" => "keyword", "b" => "variable", "c" => "file" }
    )
  end

  describe "keywords" do
    it "takes nil as not given, but false as false" do
      expect(resolve(threads: nil, time_mode: nil, children: false, env: { "PF2C_TIME_MODE" => "wall" }))
        .to have_attributes(threads: :all, time_mode: :wall, children: false)
    end

    it "takes strings for symbols, and any kind of number" do
      expect(resolve(time_mode: "wall", format: "pprof", interval_ms: 1/4r, flush_s: "5"))
        .to have_attributes(time_mode: :wall, format: :pprof, interval_ms: 0.25, flush_s: 5)
    end

    it "takes one thread or any list of them" do
      [Thread.current, [Thread.current] * 2, Set[Thread.current]].each do |threads|
        expect(resolve(threads:).threads).to eq [Thread.current]
      end
    end

    it "takes a signal however it is written" do
      ["USR2", "SIGUSR2", :usr2, Signal.list["USR2"]].each do |heap_signal|
        expect(resolve(heap_signal:).heap_signal).to eq "USR2"
      end
    end

    it "tells paths from streams" do
      expect(resolve(out: Pathname("a/é.json")).out).to eq "a/é.json"
      tempfile = Tempfile.new
      [$stdout, StringIO.new, tempfile, Class.new { def write(_text) = 0 }.new].each do |stream|
        expect(resolve(out: stream).out).to be stream
      end
      tempfile.close!
    end

    it "turns labels into UTF-8 text" do
      labels = { 1 => 2.5, latin: "é".encode("ISO-8859-1"), raw: "é".b }

      expect(resolve(labels:).labels).to eq("1" => "2.5", "latin" => "é", "raw" => "é")
    end

    {
      { intervl_ms: 1 } => 'unknown option "intervl_ms"; did you mean interval_ms?',
      { mode: nil } => 'unknown option "mode"; did you mean time_mode?',
      { output: "x" } => 'unknown option "output"; did you mean out?',
      { zebra: 1 } => /\Aunknown option "zebra"; the options are time_mode, interval_ms, .* and config\z/,
      { time_mode: :real } => 'time_mode must be cpu or wall, not "real"',
      { interval_ms: 0 } => 'interval_ms must be a number from 0.05 to 10000, not "0"',
      { interval_ms: Float::NAN } => 'interval_ms must be a number from 0.05 to 10000, not "NaN"',
      { format: :svg } => /\Aformat must be .*firefox.* or \w+, not "svg"\z/,
      { children: "a\nb" } => 'children must be true or false, not "a\x0Ab"',
      { allocation_interval: 1.5 } => 'allocation_interval must be a whole number from 1 to 1000000000, not "1.5"',
      { rotate_s: "1.000" } => 'rotate_s must be a whole number from 1 to 86400, not "1.000"',
      { heap_signal: "USR3" } => 'heap_signal must be a signal, such as USR2, not "USR3"',
      { heap_signal: 9 } => "heap_signal cannot be KILL, which cannot be trapped",
      { toggle_signal: :prof } => "toggle_signal cannot be PROF, which pf2c samples with",
      { toggle_signal: :usr1, heap_signal: "SIGUSR1" } => "heap_signal and toggle_signal cannot both be USR1",
      { threads: [1] } => "threads must be :all or a list of threads, not 1",
      { threads: [] } => "threads is empty, so nothing would be sampled",
      { out: 5 } => "out must be a path or an IO, not 5",
      { out: "" } => 'out must be a path, not ""',
      { labels: "a=b" } => 'labels must be a Hash, not "a=b"',
      { labels: { a: "\xFF" } } => 'labels: "\xFF" is not UTF-8 text',
      { config: "absent.yml" } => "cannot read the config file absent.yml: No such file or directory",
      { config: "." } => "cannot read the config file .: Is a directory"
    }.each do |keywords, message|
      it("refuses #{keywords}") { expect { resolve(**keywords) }.to refuse(message) }
    end
  end

  describe "variables" do
    it "passes over empty ones, and those that are not options" do
      expect(resolve(env: { "PF2C_TIME_MODE" => "", "PF2C_ENGINE" => "x", "OUT" => "x", "\xFF" => "x" }))
        .to have_attributes(time_mode: :cpu, out: nil)
    end

    it "names the variable that is wrong" do
      expect { resolve(env: { "PF2C_CHILDREN" => "2" }) }.to refuse('PF2C_CHILDREN must be true or false, not "2"')
      expect { resolve(env: { "PF2C_INTERVAL" => "2" }) }.to refuse(/did you mean PF2C_INTERVAL_MS\?/)
      expect { resolve(env: { "PF2C_THREADS" => "1" }) }.to refuse(/PF2C_THREADS can only be given as a keyword/)
    end

    it "hands options to another process exactly" do
      random = Random.new(1)
      text = -> { Array.new(random.rand(1..6)) { ["%", "2C", ",", "=", " ", "\n", "é", ":"].sample(random:) }.join }
      200.times do
        keywords = { time_mode: :wall, interval_ms: random.rand(0.05..10_000.0), children: random.rand < 0.5,
                     flush_s: random.rand(0.01..1.0), labels: Array.new(random.rand(4)) { [text[], text[]] }.to_h }

        expect(resolve(env: resolve(**keywords).to_env)).to have_attributes(keywords)
      end
    end

    it "keeps the destination and the file out of what it hands on" do
      expect(resolve(out: "x", format: :text, config: config("")).to_env.keys)
        .to match_array(options::TABLE.except(:threads, :out, :format, :config).values.map { _1[:variable] })
    end

    it "holds the labels of all sources together to the limit" do
      env = { "PF2C_LABELS" => "more=1" }

      expect { resolve(labels: (1..64).to_h { [_1, _1] }, env:) }.to refuse("labels: more than 64 labels")
    end
  end

  describe "the file" do
    it "is the keyword's, else the variable's, else the default one if that exists" do
      files = (1..3).map { config("flush_s: #{_1}0", name: "#{_1}.yml") }
      env = { "PF2C_CONFIG" => files[1] }

      expect(resolve(config: Pathname(files[0]), env:, default_config: files[2]).flush_s).to eq 10
      expect(resolve(env:, default_config: files[2]).flush_s).to eq 20
      expect(resolve(default_config: files[2]).flush_s).to eq 30
      expect(resolve(default_config: "absent.yml").flush_s).to eq 2
    end

    it "is named in an error, with the line" do
      expect { resolve(config: config("# Settings\ntime_mod: wall\n")) }
        .to refuse('pf2c.yml:2: unknown option "time_mod"; did you mean time_mode?')
    end

    it "has a size limit" do
      expect { resolve(config: config("#" * 70_000)) }.to refuse(/at most 65536 bytes/)
    end
  end

  describe "flags" do
    let(:keywords) { {} }
    let(:parser) { OptionParser.new.tap { options.define_flags(_1, keywords) } }

    it "become keywords" do
      parser.parse(%w[--time-mode wall --interval-ms=0.5 -o a.json --no-children --label a=1 --label b=x=y,%2C
                      --label a=2])

      expect(resolve(**keywords)).to have_attributes(time_mode: :wall, interval_ms: 0.5, out: "a.json",
                                                     children: false, labels: { "a" => "2", "b" => "x=y,%2C" })
    end

    it "are named when they are wrong" do
      expect { parser.parse(%w[--flush-s soon]) }
        .to raise_error(OptionParser::ParseError, '--flush-s must be a number from 0.01 to 86400, not "soon"')
      expect { parser.parse(%w[--label web]) }
        .to raise_error(OptionParser::ParseError, '--label must be KEY=VALUE, not "web"')
    end

    it "can be left out" do
      expect(OptionParser.new.tap { options.define_flags(_1, keywords, except: [:out]) }.help)
        .to include("--time-mode MODE", "(default: 9)").and(satisfy { !_1.include?("--out") })
    end
  end

  describe "docs/options.md" do
    let(:manual) { File.read(File.expand_path("../../../docs/options.md", __dir__), encoding: "UTF-8") }
    let(:rows) { manual[/^\| Keyword.*?\n\n/m].lines.grep(/^\| `/).to_h { [_1[/\w+/].to_sym, _1.split(" | ")] } }

    it "lists every option with its flag, variable and default" do
      expect(rows.keys).to eq options::TABLE.keys
      options::TABLE.each do |name, row|
        _keyword, flag, variable, default = rows.fetch(name)

        expect([flag[/--[a-z\[\]-]+/]&.sub("[no-]", ""), variable[/\w+/]]).to eq row.values_at(:flag, :variable)
        expect(default.delete("`:")).to eq row[:default] unless row[:default].to_s.empty?
      end
    end

    it "gives the ranges and the formats that the checks do" do
      %i[interval_ms flush_s format time_mode].each do |name|
        expect { resolve(name => "?") }.to raise_error(ArgumentError) { |error|
          accepted = error.message[/must be (?:a number from )?(.*), not/, 1].split(/, | or /)
          expect(rows.fetch(name).last.delete(",")).to include(*accepted)
        }
      end
    end

    it "shows a file that works" do
      expect(resolve(config: config(manual[/```yaml\n(.*?)```/m, 1])))
        .to have_attributes(time_mode: :wall, labels: include("service" => "checkout"))
    end
  end
end
