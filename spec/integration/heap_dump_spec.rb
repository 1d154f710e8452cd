# frozen_string_literal: true

RSpec.describe "heap dumps", :linux, :any_jit, :programs, :tmpdir, :layout do
  include ReportCommands

  def records(path) = File.foreach(path).map { JSON.parse(_1) }

  it "names what holds the memory, and what grew", any_jit: false do
    answer_of(<<~RUBY)
      def texts = Array.new(10) { "x" * 40_000 }
      module Cache
        ENTRIES = {}
        SECRET = texts
        OLD = []
        private_constant :SECRET
        deprecate_constant :OLD
        autoload :Lazy, "nowhere"
        @memo = { rows: texts }
      end
      class Shop; @@orders = Struct.new(:lines).new(texts); end
      $global = Object.new.tap { _1.instance_variable_set(:@log, texts) }
      local = texts
      worker = Thread.new { Thread.current[:seen] = texts; kept = texts; sleep; kept }
      worker.name = "worker"
      Thread.pass until worker.stop?
      Pf2c.start(retained: true, allocation_interval: 1)
      leak = -> { 2000.times { Cache::ENTRIES[Cache::ENTRIES.size] = "y" * 2000; "garbage" * 100 } }
      leak.call
      first = Pf2c.dump_heap("first.json")
      leak.call
      GC.compact
      [first, Pf2c.dump_heap("second.json.gz")].each(&:wait)
      Pf2c.stop
      local.clear
    RUBY
    report = shown_by("heap", "--limit", "20", "first.json")
    # A stale word on the C stack can be a second holder of a few objects, or keep a little garbage.
    expect(report[/Path\n(.*)/, 1]).to match(/\A4\.\d MB \S+ (1,99|2,00)\d Cache::ENTRIES → Hash\z/)
    expect(report).to include("Cache::SECRET → Array", "Cache → @memo → Hash → [:rows] → Array",
                              "Shop → @@orders → anonymous Struct → .lines → Array", 'thread "worker"',
                              "$global → Object → @log → Array", "top-level local local → Array",
                              "[:seen] → Array", "[local variable] → Array", /2,00\d String program.rb:18/)
    growth = shown_by("heap", "first.json", "second.json.gz")
    expect(growth[/Path\n(.*)/, 1]).to match(/\A\+4\.\d MB \S+ \+2,000 Cache::ENTRIES → Hash\z/)
    expect(growth).to include("+2,000 String program.rb:18")
  end

  it "says of each live object what ObjectSpace.dump_all says, and reads that too" do
    answer_of(<<~'RUBY')
      require "objspace"
      def make = [+"short", "long\n\"" * 300, "é", "\xff".b, "to_sym#{rand}".to_sym, 1e300, 2**100, 1r, 1i, /a/, $stdin,
                  (1..2), { a: "b" }, [1.5] * 100, Object.new.freeze, Class.new, Comparable, -> {}, "abc".match(/b/)]
      ObjectSpace.trace_object_allocations_start
      module Kept; ALL = make; module Texts; ALL = Array.new(3000) { "x" * 1000 }; end; end
      ObjectSpace.trace_object_allocations_stop
      Array.new(2) { Thread.new { sleep } }.each { |thread| Thread.pass until thread.stop? }
      GC.start
      GC.disable
      10.times { Struct.new(:garbage).new("dropped#{_1}") }
      Pf2c.dump_heap("ours.json").wait
      File.open("theirs.json", "w") { ObjectSpace.dump_all(output: _1) }
    RUBY
    ours, theirs = %w[ours.json theirs.json].map { |path| records(path).to_h { [_1["address"], _1] } }
    all = ours.fetch(ours.values.find { _1["name"] == "Kept" }["pf2c_names"].to_h["::ALL"])
    left_out = %w[shape_id flags coderange chilled ivars variation_count pf2c_names]
    expect(all).to include("length" => 19, "line" => 2, "method" => "make")
    all["references"].each do |address|
      own = ours.fetch(address)["type"] == "OBJECT" ? %w[embedded] : []
      expect(ours.fetch(address).except(*left_out)).to eq(theirs.fetch(address).except(*left_out, *own))
    end
    expect(ours.values.flat_map { [*_1["references"], *_1["class"]] }.uniq - ours.keys).to be_empty
    expect([ours, theirs].map { |dump| dump.values.count { _1["value"]&.start_with?("dropped") } })
      .to match([be < 5, be >= 10])
    expect(shown_by("heap", "theirs.json"))
      .to match(/^3\.1 MB \S+ \S+ Kept::Texts → Array$/).and match(/(2,99|3,00)\d String program.rb:5/)
  end

  it "takes nothing from malloc, whose locks another thread may have held", :once do
    skip "it replaces glibc's malloc" if RUBY_PLATFORM.include?("musl") || ENV.key?("LD_PRELOAD")
    NativePrograms.build("no_malloc_in_copy", "no_malloc.so")
    answer_of(<<~RUBY, "-rEnglish", env: { "LD_PRELOAD" => File.expand_path("no_malloc.so") })
      KEPT = [1e300, -5e-324, -0.0, Float::NAN, Float::INFINITY, -Float::INFINITY, 2**100, Struct.new(:a).new("b"),
              Time.now, Fiber.new { Fiber.yield }.tap(&:resume), binding, ObjectSpace::WeakMap.new, Class.new]
      Pf2c.dump_heap("dump.json").wait
    RUBY
    expect(records("dump.json").filter_map { _1["value"] if _1["type"] == "FLOAT" })
      .to include("1.00000e+300", "-4.94066e-324", "-0.00000", "NaN", "Inf", "-Inf")
  end

  it "goes unnoticed, from a trap handler and beside threads that allocate", any_jit: false do
    answer = answer_of(<<~'RUBY')
      def note(event) = File.write("events", "#{event}\n", mode: "a")
      Process.singleton_class.prepend(Module.new { def _fork = note(:fork) && super })
      trap("CHLD") { note(:child) }
      at_exit { note(:exit) }
      $kept = Object.new.tap { ObjectSpace.define_finalizer(_1, proc { note(:finalizer) }) }
      buffered = File.open("buffered", "w") << "once"
      Pf2c.start(out: "profile.msgpack", interval_ms: 1, retained: true)
      Array.new(2) { Thread.new { loop { Array.new(100) { "x" * 1000 }; Thread.pass } } }
      dumps = Queue.new
      trap("USR1") { dumps << Pf2c.dump_heap("dump.json") }
      Process.kill("USR1", $$)
      dump = dumps.pop
      waited = (Process.wait rescue $!.class)
      path = dump.wait
      Pf2c.stop
      buffered.close
      answer({ waited:, path:, done: dump.done?, objspace: ObjectSpace.respond_to?(:dump_all) })
    RUBY
    expect(answer).to eq(waited: "Errno::ECHILD", path: File.realpath("dump.json"), done: true,
                         objspace: false)
    expect([File.read("events"), File.read("buffered")]).to eq(%W[exit\nfinalizer\n once])
    expect(tracks.map { _1["pid"] }.uniq.size).to eq(1)
    expect(File.stat("dump.json").mode & 0o777).to eq(0o600)
    expect(shown_by("heap", "dump.json")).to start_with("Live")
  end

  it "refuses a bad path at once, and tells of a later failure" do
    File.mkfifo("fifo")
    answer = answer_of(<<~'RUBY')
      def failure = yield rescue "#{$!.class}: #{$!.message.sub("#{Dir.pwd}/", "")}"
      errors = ["missing/dump", "fifo", "program.rb/dump", nil, "a\0b"].map { |path| failure { Pf2c.dump_heap(path) } }
      errors << failure { Pf2c.dump_heap("/") } << failure { Pf2c.start(heap_signal: "USR2", heap_out: "missing/%n") }
      Process.setrlimit(:FSIZE, 100_000)
      dump = Pf2c.dump_heap("large")
      answer(errors << failure { dump.wait })
    RUBY
    expect(answer.map { _1.delete_prefix("Pf2c::Error: ").delete_prefix("cannot dump the heap to ") })
      .to eq(["missing/dump: No such file or directory", "fifo: it is not a regular file",
              "program.rb/dump: Not a directory", "nil is not a path to dump the heap to",
              '"a\u0000b" is not a path to dump the heap to', "/: Is a directory",
              "missing/%n: No such file or directory", "large: File too large"])
    expect(Dir.children(".")).to contain_exactly("fifo", "program.rb")
  end

  it "replaces no file that is open as a stream, and calls no method of the program's", :once do
    answer = answer_of(<<~'RUBY', "-rEnglish")
      log = File.open("log", "a") << "mine"
      File.symlink("/dev/fd/#{log.fileno}", "link")
      errors = [log, "/dev/fd/#{log.fileno}", "link"].map { |path| Pf2c.dump_heap(path).wait rescue $!.message }
      $armed = nil
      key = Class.new { def hash = 1; def eql?(_other) = ($armed && File.write("called", ""); false) }
      $armed = { key.new => "one", key.new => "two" }
      begin
        raise "pending"
      rescue => e
        e.define_singleton_method(:backtrace) { File.write("called", "") && [] }
        Pf2c.dump_heap("dump.json").wait
      end
      answer(errors)
    RUBY
    expect(answer).to all(end_with("is not a path to dump the heap to"))
    expect([File.read("log"), File.exist?("called")]).to eq ["mine", false]
  end

  it "checks heap_out before a command runs, and records a subprocess that has nowhere to dump", :once do
    flags = %w[--heap-signal USR2 --heap-out dumps/%n.json]
    expect(record("puts :ran", *flags))
      .to have_attributes(output: "", errors: %r{\Apf2c: cannot dump the heap to dumps/%n.json: No such file.*\n\z})
    Dir.mkdir("dumps")
    expect(record('system(RbConfig.ruby, "-e", "p Pf2c.running?", chdir: "dumps")', *flags).output).to eq "true\n"
  end

  it "holds other Ractors still, or is refused by name" do
    answer = answer_of(<<~RUBY)
      Warning[:experimental] = false
      inside = Ractor.new { Pf2c.dump_heap("inside.json") rescue $!.message }
      inside = inside.respond_to?(:value) ? inside.value : inside.take
      Ractor.new { loop { Array.new(100) { "x" * 100 } } }
      beside = (File.basename(Pf2c.dump_heap("beside.json").wait) rescue $!.message)
      answer([inside, beside])
      exit!(0)
    RUBY
    beside = RUBY_VERSION >= "4" ? "beside.json" : "dumping the heap while other Ractors run needs Ruby 4.0 or later"
    expect(answer).to eq(["only the main Ractor can dump the heap", beside])
  end

  it "dumps at a signal, beside the program's own trap, and replaces no earlier dump" do
    result = record(<<~'RUBY', "--heap-signal", "USR2", "--heap-out", "%p-%n-100%%.json")
      File.write("#{$$}-1-100%.json", "earlier")
      wanted = File.expand_path("#{$$}-2-100%.json")
      trapped = false
      trap("USR2") { trapped = true }
      Dir.chdir("/")
      Process.kill("USR2", $$)
      sleep 0.005 until trapped && File.exist?(wanted)
    RUBY
    expect(result).to have_attributes(output: "", errors: "", status: be_success)
    earlier, dump = Dir["*%.json"]
    expect(File.read(earlier)).to eq("earlier")
    expect(shown_by("heap", dump)).to include("pid #{dump.to_i}, Ruby #{RUBY_VERSION}")
  end
end
