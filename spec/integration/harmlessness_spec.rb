# frozen_string_literal: true

# Programs that have crashed, hung, changed or misled other Ruby profilers.
RSpec.describe "a profiled program", :programs, :tmpdir do
  # It must print "ok" and nothing else.
  def expect_unharmed(source, *flags, **)
    flags = %w[--interval-ms 0.2 --time-mode wall] if flags.empty?
    expect(record(source, *flags, **)).to have_attributes(output: "ok\n", errors: "", status: be_success)
  end

  describe "and its memory" do
    it "has blocks of the same sizes mapped, and so given back, after pf2c has freed large ones", :any_ruby do
      before, after = answer_of(<<~RUBY)
        MALLOC = libc("malloc", :size_t)
        # A mapped block begins just past a page's start. The first few may fit into holes in the heap.
        def mapped?(size) = Array.new(40) { MALLOC.call(size) }.last(5).all? { _1 % 4096 == 16 }
        def mapped_sizes = [300_000, 600_000, 1_200_000].select { mapped?(_1) }
        before = mapped_sizes
        Pf2c.start(out: "profile.msgpack", flush_s: 100)
        (1000.times { Pf2c.mark("m", text: Random.bytes(500).unpack1("H*")) }; sleep 0.02) until File.size("profile.msgpack") > 4_000_000
        answer [before, mapped_sizes]
        exit!(true)
      RUBY
      skip "this Ruby has raised glibc's threshold itself" if before.empty?
      expect(after).to eq before
    end

    it "may free and move the methods that were sampled, before they are drained" do
      expect_unharmed(<<~RUBY, *%w[--interval-ms 0.2 --time-mode wall --flush-s 0.05], env: NativePrograms.bad_disk)
        GC.auto_compact = true
        with_disk(:hung) do
          10.times do |number|
            Class.new { class_eval "def doomed_\#{number} = burn(#{Programs.portable? ? 25 : 5})", "doomed.rb", 1 }.new.send("doomed_\#{number}")
            Array.new(20_000) { +"filler" }
            GC.compact
          end
          GC.verify_compaction_references(expand_heap: true, toward: :empty)
        end
        puts "ok"
      RUBY
      expect(stacks.frames).to include(*(0..9).map { "doomed_#{_1}" })
    end

    it "may walk its own heap" do
      expect_unharmed(<<~RUBY)
        require "objspace"
        burn(150)
        roots = ObjectSpace.reachable_objects_from_root.values.flatten.flat_map { ObjectSpace.reachable_objects_from(_1) || [] }
        ours = [*roots, *ObjectSpace.reachable_objects_from_root.values.flatten].select { ObjectSpace::InternalObjectWrapper === _1 && _1.type == :T_DATA }
        GC.stress = true
        ours.first(40).each { ObjectSpace.reachable_objects_from(_1) }
        GC.stress = false
        puts "ok" unless ours.empty?
      RUBY
    end

    it "may run under GC.stress" do
      expect_unharmed(<<~RUBY)
        def stressed = 15.times { [_1.to_s] }
        GC.stress = true
        Thread.new { stressed }.join
        GC.stress = false
        puts "ok"
      RUBY
      expect(stacks.ms("stressed", "[gc ")).to be_positive
    end

    it "may move environments to the heap while it is interrupted" do
      expect_unharmed(<<~RUBY, "--interval-ms", "0.05")
        def capture(text) = (text =~ /a/; [1].each { [2].each { proc {} } })
        deadline = cpu_ms + 500
        1000.times { capture("a") } while cpu_ms < deadline
        puts "ok"
      RUBY
      expect([stacks.ms("Integer#times"), stacks.ms("Object#capture"), stats[:lost_ms]])
        .to match [be > 450, be > 100, be < 25]
    end

    it "may overflow either stack and rescue it" do
      expect_unharmed(<<~RUBY)
        def bottomless = [1].each { bottomless }
        # A collection that starts inside an overflow crashes Ruby by itself, even after GC.disable. So none may be due.
        def overflow(nested) = Fiber.new { begin; Marshal.dump(nested); rescue SystemStackError; 1; end }.resume.tap { GC.start(full_mark: false) }
        nested = 9000.times.reduce([]) { |inner, _| [inner] }
        GC.start
        rescued = 3.times.sum { begin; bottomless; rescue SystemStackError; 1; end } + 200.times.sum { overflow(nested) }
        puts "ok" if rescued == 203
      RUBY
      expect(stacks.ms("overflow")).to be_positive
    end
  end

  describe "and its concurrency" do
    it "may switch and drop fibers" do
      expect_unharmed(<<~RUBY, "--interval-ms", "0.2")
        def fiber_heavy = burn(3 * $scale)
        def fiber_light = burn($scale)
        heavy = Fiber.new { loop { Fiber.yield fiber_heavy } }
        light = Enumerator.new { |out| loop { out << fiber_light } }
        # Rounds of one length could keep step with the kernel tick, which is when a starved ticker gets a core.
        200.times { $scale = 0.5 + ((_1 * 0.618) % 1.5); heavy.resume; light.next }
        3000.times { Fiber.new { Fiber.yield }.resume }
        puts "ok"
      RUBY
      expect(stacks.ms("fiber_heavy") / stacks.ms("fiber_light")).to be_between(1.7, 5)
    end

    it "may use a fiber scheduler" do
      expect_unharmed(<<~RUBY)
        class Scheduler
          def initialize = @ready = []
          def fiber(&) = Fiber.new(&).tap(&:resume)
          def kernel_sleep(*) = (@ready << Fiber.current; Fiber.yield)
          def close = (@ready.shift.resume until @ready.empty?)
          %i[block unblock io_wait fiber_interrupt].each { |name| define_method(name) { |*| raise name.to_s } }
        end
        def scheduled_job = 5.times { sleep; burn(2) }
        Thread.new { Fiber.set_scheduler(Scheduler.new); 5.times { Fiber.schedule { scheduled_job } } }.join
        puts "ok"
      RUBY
      expect(stacks.ms("scheduled_job")).to be > 35
    end

    [1, 9].each do |interval|
      it "may share native threads, at #{interval} ms" do
        expect_unharmed(<<~RUBY, "--interval-ms", interval.to_s, env: { "RUBY_MN_THREADS" => "1" })
          def shared_job = burn(3)
          Array.new(8) { Thread.new { 12.times { sleep 0.002; shared_job } } }.each(&:join)
          puts "ok"
        RUBY
        expect(stacks.ms("shared_job")).to be_between(200, 450)
      end
    end

    it "may run Ractors, whose C methods are still named", :layout do
      expect_unharmed(<<~RUBY, "--interval-ms", "0.5")
        Warning[:experimental] = false
        def ractor_job = (deadline = cpu_ms + 150; ("a" * 50_000).tr("a", "b").chars while cpu_ms < deadline)
        Array.new(2) { Ractor.new { Thread.current.name = "inside"; ractor_job } }.each { _1.respond_to?(:value) ? _1.value : _1.take }
        puts "ok"
      RUBY
      expect(stacks.ms("ractor_job")).to be > 200
      expect(stacks.frames).to include("String#chars")
      expect(tracks.map { _1["name"] }).to include("inside")
    end

    it "may idle beside a Ractor, and its later work is still named" do
      expect_unharmed(<<~RUBY, "--time-mode", "wall", "--flush-s", "0.05")
        Warning[:experimental] = false
        Ractor.new { 1 }
        def after_idling = burn(150)
        catch(:never) { sleep 0.4; after_idling }
        puts "ok"
      RUBY
      expect(stacks.ms("Kernel#catch", "after_idling")).to be > 90
    end

    it "is still told of a deadlock, and sees no thread of ours" do
      expect_unharmed("begin; Queue.new.pop; rescue Exception; puts 'ok' if Thread.list.size == 1; end")
    end
  end

  describe "and its system calls", :any_jit do
    it "is not woken from Ruby's own waits" do
      expect_unharmed(<<~RUBY)
        waits = [-> { sleep 0.05 }, -> { IO.pipe { |io, _| IO.select([io], nil, nil, 0.05) } }, -> { Queue.new.pop(timeout: 0.05) }]
        puts "ok" if waits.all? { |wait| before = now_ms; wait.call; now_ms - before > 49 }
      RUBY
    end

    it "is not interrupted in C without the GVL, at any interval" do
      expect_unharmed(<<~RUBY, "--interval-ms", "0.05", "--time-mode", "wall")
        def native_wait = [libc("usleep", :int).call(50_000), libc("poll", :voidp, :long, :int).call(nil, 0, 50)]
        puts "ok" if native_wait == [0, 0] && Thread.new { native_wait }.value == [0, 0]
      RUBY
      expect(stacks.ms("native_wait", "Fiddle::Function#call")).to be > 195
    end

    it "is not interrupted in C with the GVL at the default interval, and the wait is seen", :timers do
      expect_unharmed(<<~RUBY, "--time-mode", "wall")
        USLEEP = libc("usleep", :int, need_gvl: true)
        def held_wait = USLEEP.call(100_000)
        puts "ok" if Array.new(3) { held_wait } == [0, 0, 0]
      RUBY
      expect(stacks.ms("held_wait", "Fiddle::Function#call")).to be > 100
    end

    it "may close every descriptor, and reuse the numbers" do
      expect_unharmed(<<~RUBY, "--flush-s", "0.1")
        def after_closing = burn(200)
        ours = Dir["/proc/self/fd/*"].select { File.readlink(_1).end_with?(".msgpack") rescue nil }.map { File.basename(_1).to_i }
        file = File.open("theirs", "w")
        ours.each { IO.for_fd(_1, autoclose: false).reopen(file) }
        after_closing
        puts "ok" if ours.size == 1
      RUBY
      expect(File.size("theirs")).to eq 0
      expect(stacks.ms("after_closing")).to be > 140
    end
  end

  describe "and its signals" do
    %w[1 9].each do |interval|
      it "sees only its own SIGPROF, and is still profiled, at #{interval} ms" do
        expect_unharmed(<<~RUBY, "--interval-ms", interval)
          def while_trapped = burn(130)
          def after_restore = burn(130)
          gate = Queue.new
          sleeper = Thread.new { gate.pop; while_trapped; libc("usleep", :int).call(20_000) }
          wait_until_asleep(sleeper)
          seen = 0
          previous = Signal.trap(:SIGPROF) { seen += 1 }
          Process.kill("PROF", $$)
          gate.close
          slept = sleeper.value
          trap("PROF", previous)
          after_restore
          puts "ok" if seen == 1 && previous == "SYSTEM_DEFAULT" && slept == 0
        RUBY
        expect([stacks.ms("while_trapped"), stacks.ms("after_restore")]).to all(be > 70)
      end
    end

    it "is still profiled when C code takes its signal" do
      expect_unharmed(<<~RUBY, "--interval-ms", "1")
        def after_theft = burn(100)
        libc("signal", :int, :long).call(Signal.list["#{Programs.portable? ? "URG" : "PROF"}"], 1)
        sleep 0.01 while Pf2c.snapshot.stats[:notices].grep(/moved/).empty?
        after_theft
        puts "ok"
      RUBY
      expect(stacks.ms("after_theft")).to be > 80
      expect(stats[:notices]).to include(/moved to a free one/)
    end

    it "leaves SIGPROF to a profiler that is loaded later" do
      expect_unharmed(<<~RUBY)
        module Vernier; end
        eval("its_next_file = 1")
        puts "ok" if File.read("/proc/self/status")[/SigCgt:\\s*(\\h+)/, 1].hex[Signal.list["PROF"] - 1].zero?
      RUBY
    end

    it "may autoload another profiler, through a load path that raises" do
      expect(answer_of(<<~RUBY)).to be true
        Pf2c.profile { nil }
        autoload :Datadog, "datadog"
        $LOAD_PATH << Object.new.tap { |path| def path.to_path = $armed ? ($armed = false) || raise(IOError) : "/none" }
        $armed = true
        begin
          Pf2c.profile { nil }
        rescue IOError
          Pf2c.stop if Pf2c.running?
        end
        answer(Pf2c.profile { nil }.is_a?(Pf2c::Profile))
      RUBY
    end

    it "may give a thread a `send` of its own" do
      expect_unharmed(<<~RUBY)
        Class.new(Thread) { def send(message) = raise }.new { nil }.name = "mailbox"
        puts "ok"
      RUBY
    end
  end

  describe "and its code" do
    it "may have no file" do
      expect_unharmed(<<~RUBY)
        def via_template = eval("burn(10)", binding, "page.erb", -3)
        def via_many_evals = 2000.times { eval("spin(\#{100 + _1})") }
        via_template; via_many_evals
        puts "ok"
      RUBY
      expect(stacks.frames).to include("Object#via_template", "Object#via_many_evals")
    end

    it "may have names in any encoding" do
      expect_unharmed(<<~'RUBY')
        { "日本語" => "Shift_JIS", "東京" => "Windows-31J", "мир" => "IBM866", "café" => "ISO-8859-1",
          "raw\xFF".b => "BINARY" }.each do |name, encoding|
          name = name.encode(encoding)
          eval("def ".encode(encoding) + name + " = burn(10)", TOPLEVEL_BINDING, name)
          Thread.new { Thread.current.name = name; send(name) }.join
        end
        puts "ok"
      RUBY
      expect(stacks.frames).to include("Object#日本語", "Object#東京", "Object#мир", "Object#café", 'Object#raw\xFF')
      expect(tracks.map { _1["name"] }).to include("日本語", "café", 'raw\xFF')
    end

    jits = { "--yjit" => :YJIT, "--zjit" => :ZJIT }.select { |_flag, name| RubyVM.const_defined?(name) }
    jits.each do |flag, name|
      it "stays in code compiled by #{name}, whose leaves are seen", :linux do
        flags = %w[--interval-ms 0.5 --flush-s 0.1]
        expect_unharmed(<<~RUBY, *flags, ruby: [flag], env: { "RUBY_YJIT_ENABLE" => nil })
          def jit_leaf(rounds) = (done = 0; done += 1 while done < rounds)
          def drive(rounds) = (cpu_ms; jit_leaf(rounds))
          200.times { drive(10) }
          deadline = cpu_ms + 250
          drive(5_000_000) while cpu_ms < deadline
          puts "ok"
        RUBY
        expect(stacks.ms("Object#drive;Object#jit_leaf;[#{name.downcase}]")).to be > 0.9 * stacks.ms("Object#drive")
      end
    end
  end
end
