# frozen_string_literal: true

# spec/platforms/portable runs the other specs on it too.
RSpec.describe "the portable engine", :any_jit, :programs, :tmpdir do
  def profile(source, env: {}, **options)
    definitions, work = source.split("# profiled\n")
    arguments = { out: "profile.msgpack", engine: :portable, **options }.inspect
    answer_of("#{definitions}\nPf2c.start(**#{arguments})\n#{work}\nPf2c.stop", env:)
  end

  def notices = Pf2c::Profile.load("profile.msgpack").stats[:notices].grep_v(/does not know Ruby/)

  it "is not chosen where timers work", :timers do
    profile("# profiled\n", engine: :auto)
    expect(notices).to be_empty
  end

  it "is chosen when timers are refused, and says so once for all processes", :timers do
    profile(<<~RUBY, engine: :auto, interval_ms: 1)
      Process.setrlimit(:SIGPENDING, 0)
      def in_child = burn(60)
      def in_thread = burn(60)
      # profiled
      Process.wait(fork { in_child; exit!(true) })
      Thread.new { in_thread }.join
    RUBY
    expect(notices).to match [/\AThe portable engine .* no CPU timer .* can be interrupted/]
    expect([stacks.ms("in_child"), stacks.ms("in_thread")]).to all(be_between(30, 90))
  end

  it "is chosen where CPU clocks step, and still tells work from sleep", :timers do
    NativePrograms.build("stepping_clock", "stepping.so")
    env = { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("stepping.so")].join(" ") }
    profile(<<~RUBY, engine: :auto, interval_ms: 1, env:)
      require "zlib"
      DATA = Random.new(1).bytes(100_000).unpack1("H*")
      def compress(deadline = cpu_ms + 100) = (Zlib::Deflate.deflate(DATA, 9) while cpu_ms < deadline)
      # profiled
      burn(100)
      compress
      sleep 0.2
    RUBY
    expect(notices).to match [/coarse steps/]
    expect([stacks.ms("Object#burn"), stacks.ms("Object#compress")]).to all(be > 50)
    expect(stacks.ms("Kernel#sleep")).to be < 20
  end

  it "has native frames, malloc, I/O and heap dumps on Linux", :linux, :once, :layout do
    profile(<<~RUBY, interval_ms: 1, malloc: true, malloc_interval: 4096, io: true)
      def translate(deadline = now_ms + 5) = (("ab" * 20_000).tr("a", "b") while now_ms < deadline)
      def save = File.write("written", "x" * 1_000_000)
      # profiled
      deadline = cpu_ms + 100
      translate while cpu_ms < deadline
      save
      Pf2c.dump_heap("heap.json").wait
    RUBY
    expect(stacks.ms("String#tr;")).to be > 20
    expect(report("--metric", "malloc-bytes")).to include("String#tr")
    expect(report("--metric", "io-bytes")).to include("Object#save")
    expect(File.size("heap.json")).to be > 100_000
  end

  # A tick that is on its way as the call begins can still interrupt it, which is one in hundreds.
  it "leaves a call that sleeps with the GVL alone where the system says so, and sees it", :linux do
    results = profile(<<~RUBY, time_mode: :wall)
      USLEEP = libc("usleep", :int, need_gvl: true)
      def held_wait = USLEEP.call(30_000)
      # profiled
      sleep 0.02
      answer Array.new(6) { held_wait }
    RUBY
    expect(results.count(0)).to be >= 4
    expect(stacks.ms("held_wait", "Fiddle::Function#call")).to be > 50
  end

  describe "where the system does not say that a thread sleeps with the GVL" do
    let!(:tries) do
      profile(<<~RUBY, time_mode: :wall, interval_ms: 1)
        require "json"
        USLEEP = libc("usleep", :int, need_gvl: true)
        def first_wait = (1..200).find { USLEEP.call(200_000).zero? }
        def second_wait = (1..200).find { USLEEP.call(200_000).zero? }
        Dir.chroot(".") if Process.euid.zero?
        # profiled
        answer [first_wait, second_wait]
      RUBY
    end

    it "lets a sleep end that starts afresh at each interruption" do
      expect(tries).to all(be_a(Integer))
    end

    it "tells one sleep from the next", :linux do
      expect([stacks.ms("first_wait"), stacks.ms("second_wait")]).to all(be > 40)
    end
  end

  it "does not kill the program that C code execs" do
    result = run_ruby(<<~RUBY, "-rpf2c")
      EXECL = libc("execl", :voidp, :voidp, :voidp, :voidp, need_gvl: true)
      Pf2c.start(engine: :portable, interval_ms: 0.05)
      EXECL.call("/bin/echo", "echo", "ok", nil)
    RUBY
    expect(result).to have_attributes(output: "ok\n", status: be_success)
  end

  it "leaves each signal that the program traps to it, and says when none is left" do
    seen = profile(<<~RUBY, interval_ms: 1)
      def after_one = burn(60)
      def after_all = burn(60)
      seen = 0
      # profiled
      trap("URG") { seen += 1 }
      after_one
      ["PROF", *#{RUBY_PLATFORM.include?("musl") ? 35 : 34}..64].each { trap(_1) { seen += 1 } }
      after_all
      answer seen
    RUBY
    expect(seen).to eq 0
    expect([stacks.ms("after_one"), stacks.ms("after_all"), stats[:lost_ms]]).to match [be > 30, 0, be > 30]
    expect(stats[:notices]).to match [/took every signal/]
  end
end
