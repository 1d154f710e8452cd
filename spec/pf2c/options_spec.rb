# frozen_string_literal: true

require "pathname"
require "stringio"
require "tempfile"
require "pf2c/boot/engine"
require "pf2c/cli/option_flags"

RSpec.describe "Pf2c::Options", :tmpdir do
  let(:options) { Pf2c.const_get(:Options) }

  def define_flags(keywords) = OptionParser.new.tap { Pf2c.const_get(:CLI)::OptionFlags.define(_1, keywords) }

  def resolve(env: {}, default_config: nil, **keywords) = options.resolve(keywords, env:, default_config:)

  def config(text, name: "pf2c.yml") = name.tap { File.binwrite(name, text) }

  def refuse(message) = raise_error(ArgumentError, message)

  it "has defaults", :linux do
    expect(resolve).to be_frozen.and have_attributes(
      time_mode: :cpu, interval_ms: eql(9.0), threads: :all, out: nil, format: nil, children: true,
      flush_s: eql(2.0), labels: {}, native: true, native_lines: false
    )
  end

  it "has only defaults that pass their own checks" do
    options::TABLE.each_value { expect(resolve(_1.name => _1.default).public_send(_1.name)).to eql _1.default }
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

    it "gives a Float for a number and an Integer for a whole number" do
      expect(resolve(interval_ms: 1, rotate_s: 60.0, malloc_interval: "1e12"))
        .to have_attributes(interval_ms: eql(1.0), rotate_s: eql(60), malloc_interval: eql(10**12))
    end

    it "reads numbers as people write them" do
      expect([" 0.05 ", "10_000", ".5", "5.", "+1e3", "010"].map { resolve(interval_ms: _1).interval_ms })
        .to eq [0.05, 10_000, 0.5, 5, 1000, 10]
    end

    it "guesses at no other number" do
      (%w[_ . 0.049 10000.1 -1 1,5 1,000 5ms 0x10 nan inf 1e99 1e] + ["", "\xFF", 1i, [1]])
        .each { |interval_ms| expect { resolve(interval_ms:) }.to refuse(/must be a number from 0.05 to 10000, not/) }
    end

    it "reads choices and booleans loosely", :linux do
      expect(resolve(time_mode: ":WALL", format: "pprof\r", io: "Yes", malloc: :on, children: "0", native: 0))
        .to have_attributes(time_mode: :wall, format: :pprof, io: true, malloc: true, children: false, native: false)
    end

    it "keeps a path as it is" do
      expect(resolve(out: " :a b\xFF").out).to eq " :a b\xFF"
    end

    it "takes one thread or any list of them" do
      [Thread.current, [Thread.current] * 2, Set[Thread.current]].each do |threads|
        expect(resolve(threads:).threads).to eq [Thread.current.__id__]
      end
    end

    it "takes a signal however it is written", :linux, :layout do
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
      labels = { 1 => 2.5, latin: "é".encode("ISO-8859-1"), raw: "é".b, long: "0" * 256 }

      expect(resolve(labels:).labels).to eq("1" => "2.5", "latin" => "é", "raw" => "é", "long" => "0" * 256)
    end

    {
      { intervl_ms: 1 } => 'unknown option "intervl_ms"; did you mean interval_ms?',
      { fromat: nil } => 'unknown option "fromat"; did you mean format?',
      { interval_us: 1 } => 'unknown option "interval_us"; did you mean interval_ms?',
      { "": 1 } => /\Aunknown option ""; the options are/,
      { zebra: 1 } => /\Aunknown option "zebra"; the options are time_mode, interval_ms, .*, config\z/,
      { time_mode: :real } => 'time_mode must be cpu or wall, not "real"',
      { interval_ms: 0 } => 'interval_ms must be a number from 0.05 to 10000, not "0"',
      { interval_ms: Float::NAN } => 'interval_ms must be a number from 0.05 to 10000, not "NaN"',
      { format: :svg } => /\Aformat must be .*firefox.* or \w+, not "svg"\z/,
      { children: "a\nb" } => 'children must be true or false, not "a\nb"',
      { children: "é\e\0\xFF\u009B" } => 'children must be true or false, not "é\e\x00\xFF\u009B"',
      { children: "a" * 61 } => %(children must be true or false, not "#{"a" * 60}..."),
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
      { out: "a\0b" } => 'out must be a path, not "a\x00b"',
      { heap_out: 5 } => "heap_out must be a path, not 5",
      { labels: { a: 1, "a" => 2 } } => 'labels: "a" is given twice',
      { labels: { a: "0" * 257 } } => /\Alabels: "0+\.\.\." is longer than 256 bytes\z/,
      { labels: "a=b" } => 'labels must be a Hash, not "a=b"',
      { labels: { a: "\xFF" } } => 'labels: "\xFF" is not UTF-8 text',
      { config: "absent.yml" } => "cannot read the config file absent.yml: No such file or directory",
      { config: "." } => "cannot read the config file .: Is a directory"
    }.each do |keywords, message|
      it("refuses #{keywords}", linux: keywords.key?(:heap_signal), layout: keywords.key?(:heap_signal)) do
        expect { resolve(**keywords) }.to refuse(message)
      end
    end
  end

  describe "variables" do
    it "passes over empty ones, and those that are not options" do
      expect(resolve(env: { "PF2C_TIME_MODE" => "", "PF2C_EXTENSION" => "x", "OUT" => "x", "\xFF" => "x" }))
        .to have_attributes(time_mode: :cpu, out: nil)
    end

    it "names the variable that is wrong" do
      expect { resolve(env: { "PF2C_CHILDREN" => "2" }) }.to refuse('PF2C_CHILDREN must be true or false, not "2"')
      expect { resolve(env: { "PF2C_INTERVAL" => "2" }) }.to refuse(/did you mean PF2C_INTERVAL_MS\?/)
      expect { resolve(env: { "PF2C_THREADS" => "1" }) }.to refuse(/PF2C_THREADS can only be given as a keyword/)
    end

    it "refuses a name that is one slip from an option's, and no other" do
      %w[TIME_MOD TIME_MODES TAME_MODE TIEM_MODE TIMEMODE].each do |name|
        expect { resolve(env: { "PF2C_#{name}" => "x" }) }
          .to refuse(%(unknown option "PF2C_#{name}"; did you mean PF2C_TIME_MODE?))
      end
      expect { resolve(env: { "PF2C_LABEL" => "x" }) }.to refuse(/did you mean PF2C_LABELS\?/)
      expect { resolve(env: { "PF2C_TIME" => "x" }) }.to refuse(/"PF2C_TIME"; .*PF2C_TIME_MODE/)
      others = ["", "ON", "RUBY", "CACHE", "TIME_ZONE", "\xFF"].to_h { ["PF2C_#{_1}", "x"] }
      expect(resolve(env: { **others, "PF2C_Time-Mode" => "wall" }).time_mode).to be :wall
    end

    it "decodes labels" do
      expect(resolve(env: { "PF2C_LABELS" => " a = 1 ,b=x=y%2C%20,, ,c=,d=100%,e=é%C3%A9" }).labels)
        .to eq("a" => "1", "b" => "x=y, ", "c" => "", "d" => "100%", "e" => "éé")
    end

    {
      "web" => 'PF2C_LABELS must be KEY=VALUE, not "web"',
      "=1" => "PF2C_LABELS: a key is empty",
      "a=%00" => 'PF2C_LABELS: "\x00" is not UTF-8 text',
      "a=1,a=2" => 'PF2C_LABELS: "a" is given twice'
    }.each do |text, message|
      it("refuses the labels #{text}") { expect { resolve(env: { "PF2C_LABELS" => text }) }.to refuse(message) }
    end

    it "gives a value or one clean line for any text" do
      random = Random.new(1)
      pieces = ["1", ".", "e", "-", "%", "2C", ",", "=", " ", "\n", "\e", "\0", "é", "\xFF", ":", "on", "usr2"]
      messages = options::TABLE.values.product([*1..40]).filter_map do |option, _|
        resolve(env: { option.variable => Array.new(random.rand(1..4)) { pieces.sample(random:) }.join })
        nil
      rescue ArgumentError => e
        e.message
      end

      expect(messages).to all(match(/\A(PF2C_|cannot read the config file)[^[:cntrl:]]+\z/)).and be_any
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
        .to match_array(options::TABLE.except(:threads, :out, :format, :config).values.map(&:variable))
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

    it "may be written in many ways" do
      [
        "time_mode: wall\ninterval_ms: 2.5\nlabels:\n  app: shop",
        "\uFEFFtime_mode: wall\r\ninterval_ms: \"2.5\"\r\nlabels:\r\n  app: 'shop'\r\n",
        "---\n:time_mode: :wall\n:interval_ms: 2.5\n:labels:\n  :app: :shop\n...\n",
        "# Note\n\ntime-mode: WALL # why\nInterval_MS: !!float 2.5\nout:\nformat: ~\nlabels: app=shop\n---\n",
        '{"time_mode": !ruby/symbol wall, "interval_ms": 25e-1, "labels": {"app": "shop"}}'
      ].each do |text|
        expect(resolve(config: config(text)))
          .to have_attributes(time_mode: :wall, interval_ms: 2.5, out: nil, format: nil, labels: { "app" => "shop" })
      end
    end

    it "keeps the values of labels as they are written" do
      expect(resolve(config: config("labels:\n a: 1.20\n b: no\n c: ':http'\n d: ::1\n e: 5%2C")).labels.values)
        .to eq ["1.20", "no", ":http", "::1", "5%2C"]
    end

    {
      "# Settings\ntime_mod: wall\n" => '2: unknown option "time_mod"; did you mean time_mode?',
      "\nflush: 1" => '2: unknown option "flush"; did you mean flush_s?',
      "out: a\r\n\r\nflush_s: 1,5" => '3: flush_s must be a number from 0.01 to 86400, not "1,5"',
      "time_mode: cpu\n:time-mode: wall" => "2: time_mode is already set on line 1",
      "out: [a]" => "1: out must be a path, not a list",
      "io: {a: b}" => "1: io must be true or false, not a mapping",
      "labels:\n  - a" => "1: labels must be a mapping of keys to text, not a list",
      "labels:\n  a: {b: c}" => "2: labels must be a mapping of keys to text, not one that holds a mapping",
      "labels:\n  a:" => '2: labels: "a" has no value',
      "labels:\n  a: 1\n  a: 2" => '3: labels: "a" is given twice',
      "threads: all" => "1: threads can only be given as a keyword, in Ruby",
      "config: other.yml" => "1: config cannot be set in a file",
      "flush_s: &n 1\ninterval_ms: *n" => "2: aliases are not supported",
      "out:\u00A0x" => '1: expected lines such as "time_mode: wall", not "out:\u00A0x"',
      '"\e[2J"' => '1: expected lines such as "time_mode: wall", not "\e[2J"'
    }.each do |text, message|
      it("names the line and the cause in #{text.dump}") do
        expect { resolve(config: config(text)) }.to refuse("pf2c.yml:#{message}")
      end
    end

    it "has a size limit" do
      expect { resolve(config: config("#" * 70_000)) }.to refuse("pf2c.yml: a config file may have at most 65536 bytes")
    end
  end

  describe "flags" do
    let(:keywords) { {} }
    let(:parser) { define_flags(keywords) }

    it "become keywords" do
      parser.parse(%w[--time-mode wall --interval-ms=0.5 -o a.json --no-children --label a=1 --label b=x=y,%2C
                      --label a=2])

      expect(resolve(**keywords)).to have_attributes(time_mode: :wall, interval_ms: 0.5, out: "a.json",
                                                     children: false, labels: { "a" => "2", "b" => "x=y,%2C" })
    end

    it "are named when they are wrong" do
      expect { parser.parse(%w[--flush-s soon]) }
        .to raise_error(Pf2c.const_get(:CLI)::UsageError, '--flush-s must be a number from 0.01 to 86400, not "soon"')
      expect { parser.parse(%w[--label web]) }
        .to raise_error(Pf2c.const_get(:CLI)::UsageError, '--label must be KEY=VALUE, not "web"')
    end

    it "have help, with the default" do
      expect(parser.help).to include("--time-mode MODE", "(default: 9)", "-o, --out FILE", "(default: false)")
    end
  end

  describe "docs/reference/options.md" do
    let(:manual) { File.read(File.expand_path("../../docs/reference/options.md", __dir__), encoding: "UTF-8") }
    let(:rows) { manual[/^\| Keyword.*?\n\n/m].lines.grep(/^\| `/).to_h { [_1[/\w+/].to_sym, _1.split(" | ")] } }

    it "lists every option with its flag, variable and default", :linux do
      expect(rows.keys).to eq options::TABLE.keys
      expect(rows.values.filter_map { _1[1][/--[^`]+/] })
        .to eq define_flags({}).help.scan(/--[a-z\[\]-]+(?: [A-Z=]+\b)?/)
      options::TABLE.each do |name, option|
        _keyword, _flag, variable, default = rows.fetch(name)

        expect(variable[/\w+/]).to eq(option.keyword_only? ? nil : option.variable)
        expect(default.delete("`:")[/\A[^;]*/]).to eq option.default.to_s.delete_suffix(".0") unless option.default.nil?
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
