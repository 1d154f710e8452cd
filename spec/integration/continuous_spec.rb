# frozen_string_literal: true

require "fileutils"

RSpec.describe "a rotating recording", :any_ruby, :programs, :tmpdir do
  include ContinuousPrograms

  it "writes files that stand alone and add up to the whole, and has windows across them" do
    answer = rotating(<<~RUBY)
      def before = burn(20)
      def inside = burn(5)
      def long_wait = sleep
      wait_until_asleep(Thread.new { long_wait })
      Pf2c.start(out: "profiles", rotate_s: 1, time_mode: :wall, interval_ms: 1, flush_s: 0.05)
      before
      burn(1) until files.any?
      started = cpu_ms
      window = Pf2c.profile { 2.times { until_next_file { inside } } }
      spent = cpu_ms - started
      { window:, snapshot: Pf2c.snapshot, stop: Pf2c.stop }.each { |name, profile| profile.write("\#{name}.msgpack") }
      answer(spent:)
    RUBY
    expect(files.size).to be >= 2
    expect(files).to all(match(%r{/pf2c-\d{8}T\d{6}Z-1s-\h{8}\.msgpack\z}))
    alone = files.map { stats(_1) }
    expect(alone.map { _1[:notices].grep(/damaged|missing/) }).to all(be_empty)

    whole = Pf2c::Profile.load(*files).stats
    expect(alone.sum { _1[:duration_ms] }).to be_within(1).percent_of(whole[:duration_ms])
    expect(files.sum { stacks(_1).ms("long_wait") }).to be_within(10).percent_of(whole[:duration_ms])
    expect(files.zip(alone).map { |file, figures| stacks(file).ms("long_wait") - figures[:duration_ms] })
      .to all(be < 200)

    expect(stats("window.msgpack")[:cpu_ms]).to be_within(15).percent_of(answer[:spent])
    expect(stacks("window.msgpack").frames).not_to include("Object#before")
    expect(%w[snapshot stop].map { stacks("#{_1}.msgpack").ms("inside") }).to all(be_positive)
  end

  it "gives stop the last two periods only", :once do
    rotating(<<~RUBY)
      def early = burn(20)
      Pf2c.start(out: "profiles", rotate_s: 1, interval_ms: 1)
      early
      sleep 0.01 until (stopped ||= Time.now.to_i + 3) <= Time.now.to_i
      Pf2c.stop.write("stop.msgpack")
    RUBY
    expect([stacks_of(files).ms("early"), stacks("stop.msgpack").ms("early")]).to match [be > 10, 0]
  end

  it "is shared by forks, daemons and subprocesses under the command" do
    result = record(<<~RUBY, "--rotate-s", "3600", "--interval-ms", "1")
      def forked = burn(30)
      def daemonic = burn(30)
      def spawned = burn(30)
      exit(spawned || true) if ARGV.any?
      system(RbConfig.ruby, __FILE__, "child")
      Process.wait(fork { forked })
      ended, open_until_then = IO.pipe
      Process.wait(fork { Process.daemon(true); daemonic })
      open_until_then.close
      ended.read
    RUBY
    expect(result).to have_attributes(errors: "", status: be_success)
    expect(files.map { _1[/-(\h{8})\./, 1] }.uniq.size).to eq 1
    eventually { %w[forked daemonic spawned].all? { stacks_of(files).ms(_1) > 15 } }
  end

  it "starts from the variables, and keeps a block's profile out of the directory" do
    result = run_ruby(<<~RUBY, "-rpf2c/autorun", env: { "PF2C_ROTATE_S" => "60", "PF2C_INTERVAL_MS" => "1" })
      p Pf2c.profile { burn(20) }.stats[:cpu_ms] > 10
      Pf2c.stop
      Pf2c.profile { burn(1) }
    RUBY
    expect(result).to have_attributes(output: "true\n", errors: "")
    expect(files.map { _1[/-(\h{8})\./, 1] }.uniq.size).to eq 1
    expect(Dir.children(".")).to contain_exactly("profiles", "program.rb")
  end

  it "deletes the oldest files of any recording to stay within its limit, and nothing else", :once do
    FileUtils.mkdir("profiles")
    old = "profiles/pf2c-20200101T000000Z-60s-00000000.msgpack"
    others = ["#{old}.keep", "profiles/mine.msgpack", old.sub("00000000.", "kept.")]
    [old, *others].each { File.write(_1, "x" * 20_000) }
    rotating(<<~RUBY)
      Pf2c.start(out: "profiles", rotate_s: 86_400, max_disk_mb: 0.02, interval_ms: 0.2, flush_s: 0.01)
      8.times { until_next_file { eval("def m\#{rand(1 << 60)} = burn(0.3)").then { send(_1) } } }
    RUBY
    ours = files - others
    expect([ours.size, ours.sum { File.size(_1) }]).to match [be > 1, be <= 20_000]
    expect([old, *others].select { File.exist?(_1) }).to eq others
    expect(ours.flat_map { stats(_1)[:notices].grep(/damaged|missing/) }).to be_empty
  end

  it "comes back after its directory has gone, with what it took meanwhile" do
    rotating(<<~RUBY)
      def meanwhile = burn(100)
      Pf2c.start(out: "deep/profiles", rotate_s: 3600, interval_ms: 1, flush_s: 0.01)
      burn(1) until files("deep/profiles").any? { File.size?(_1) }
      begin
        File.rename("deep", "gone-\#{rand}")
        File.write("deep", "a file in the way")
      rescue Errno::EISDIR
        retry
      end
      meanwhile
      File.unlink("deep")
      burn(1) until files("deep/profiles").any?
    RUBY
    expect(stacks_of(files("deep/profiles") + files("gone*/profiles")).ms("meanwhile")).to be > 55
    expect(stacks_of(files("deep/profiles")).ms("meanwhile")).to be > 40
  end

  it "loses nothing to a disk that is full for a period", :once do
    rotating(<<~RUBY)
      def while_full = burn(2)
      Process.setrlimit(:FSIZE, 100, Process::RLIM_INFINITY)
      Pf2c.start(out: "profiles", rotate_s: 1, interval_ms: 1, flush_s: 0.05)
      started, ends = cpu_ms, Time.now.to_i + 2
      while_full until Time.now.to_i >= ends && cpu_ms - started > 100
      spent = cpu_ms - started
      Process.setrlimit(:FSIZE, Process::RLIM_INFINITY)
      Pf2c.stop
      File.write("spent", spent.to_s)
    RUBY
    expect(files.size).to be >= 2
    expect(files.sum { stacks(_1).ms("while_full") }).to be_within(10).percent_of(File.read("spent").to_f)
  end

  it "can begin, and have a window, in a trap handler" do
    rotating(<<~RUBY)
      trap("USR1") { Pf2c.start(out: "profiles", rotate_s: 60, interval_ms: 1); Pf2c.profile { burn(20) } }
      Process.kill("USR1", Process.pid)
    RUBY
    expect(stacks_of(files).ms("burn")).to be > 10
  end

  it "refuses what cannot be a directory of chunks" do
    File.write("file", "")
    { {} => [ArgumentError, /needs out/], { out: StringIO.new } => [ArgumentError, /directory/],
      { out: "profile.html" } => [ArgumentError, /not a file such as profile.html/],
      { out: "a", format: :pprof } => [ArgumentError, /not pprof/], { out: "file" } => [Pf2c::Error, /Not a directory/] }
      .each { |options, error| expect { Pf2c.start(rotate_s: 1, **options) }.to raise_error(*error) }
    expect(Dir.children(".")).to eq %w[file]
  end
end
