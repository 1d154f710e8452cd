# frozen_string_literal: true

require "fileutils"
require "pty"

RSpec.describe "pf2c record --pid", :once, :programs, :tmpdir do
  include ContinuousPrograms

  # The program obeys lines of Ruby, so that an example decides what happens when.
  def serve(source = "", env: {}, listen: true)
    program = program_file("$stdout.sync = true; #{source}\nputs; eval($_) while $stdin.gets")
    @server = IO.popen([env, RbConfig.ruby, "-I", File.join(Programs::ROOT, "lib"), *("-rpf2c/listen" if listen),
                        program], "r+", pgroup: true)
    @server.gets.chomp
  end

  def order(code) = @server.tap { _1.puts("puts((#{code}))") }.gets.chomp

  def command(*flags) = [*Programs::COMMAND, "record", "--pid", @server.pid.to_s, *flags]

  # Without the start of another Ruby.
  def attach(*flags, pid: @server.pid)
    require "pf2c/cli/cli"
    errors = StringIO.new
    [Pf2c.const_get(:CLI).run(["record", "--pid", pid.to_s, *flags], err: errors), errors.string]
  end

  # Runs the block once chunks have come, and then sends the signal, if there is one.
  def attached(*flags, signal: :INT, until_file: "profile.msgpack")
    client = spawn(*command("--flush-s", "0.02", *flags), err: "errors")
    eventually { Dir[until_file].any? { File.size?(_1) } }
    yield client if block_given?
    Process.kill(signal, client) if signal
    [Process.wait2(client).last.exitstatus, File.read("errors")]
  end

  def recorded?(name) = stacks.ms(name).positive?

  def worker(name) = "fork { def #{name} = loop { burn(2); sleep 0.002 }; #{name} }"

  let(:busy) { "def hot = loop { burn(2); sleep 0.002 }; Thread.new { hot }" }

  after do
    next unless @server

    Process.kill(:KILL, -@server.pid)
    @server.close
  end

  it "records for the duration, keeps the earlier file, and sums up" do
    serve("def nap = sleep; wait_until_asleep(Thread.new { nap })")
    File.write("profile.msgpack", "the last run")
    began = Time.now
    expect(attach("--duration", "100ms", "--time-mode", "wall")).to match [0, /\Apf2c: wrote profile.msgpack: .*\n\z/]
    expect([stats[:duration_ms], stacks.ms("nap")]).to all(be_between(90, (Time.now - began) * 1000))
    expect(File.read("profile.msgpack.old")).to eq "the last run"
  end

  it "writes other formats and gzip, and points to wall mode if nothing ran" do
    serve
    expect(attach("-d", "200ms", "-o", "a.json").last).to match(/wrote a.json.*\n.*add --time-mode wall.*\n\z/)
    expect(attach("-q", "-d", "1ms", "--time-mode", "wall", "-o", "b.msgpack.gz")).to eq [0, ""]
    expect(JSON.parse(File.read("a.json"))).to include("threads")
    expect([File.binread("b.msgpack.gz", 2), stats("b.msgpack.gz")]).to match ["\x1f\x8b".b, include(:wall_ms)]
    expect(Dir.children(".")).to contain_exactly("a.json", "b.msgpack.gz", "program.rb")
  end

  it "gives one line for what is wrong, and leaves the directory as it was" do
    serve(listen: false)
    File.write("profile.msgpack", "the last run")
    { %w[-d soon] => [2, /--duration takes a time/], %w[-d 0] => [2, /above 0/], %w[--pid 1x] => [2, /--pid takes/],
      %w[-- true] => [2, /not both/], %w[--toggle-signal URG] => [2, /--toggle-signal cannot/],
      %w[-o missing/a.json] => [1, /No such file/], [] => [1, %r{pf2c/listen}] }.each do |flags, (status, cause)|
      expect(attach(*flags).then { [_1.first, _1.last.lines] }).to match [status, [cause]]
    end
    expect(run(*Programs::COMMAND, "record", "-d", "1s", "true").errors).to match(/\A.*needs --pid.*\n\z/)
    expect(run(*Programs::COMMAND, "record", "4242").errors).to match(/\A.*give --pid 4242\n\z/)
    expect([Dir.children(".").size, File.read("profile.msgpack")]).to eq [2, "the last run"]
  end

  it "follows workers that come and go, and is not held up by one that stalls" do
    serve("$stalled = #{worker("stalled")}; $killed = #{worker("killed")}")
    status, errors = attached(signal: :TERM) do
      eventually { recorded?("stalled") && recorded?("killed") }
      order("Process.kill(:STOP, $stalled); Process.kill(:KILL, $killed); fork { #{worker("grandchild")}; sleep }")
      eventually { recorded?("grandchild") && File.size?("errors") }
    end
    expect([status, errors.lines]).to match [1, [/process #{order("$killed")} ended abruptly/,
                                                 /incomplete: .* #{order("$stalled")} were lost: it is stopped/]]
  end

  it "records the workers of a master that does not listen, unless children are off" do
    serve("IO.pipe { |r, w| fork { require 'pf2c/listen'; w.puts; sleep }; r.gets }", listen: false)
    expect(attach("-d", "1ms", "--time-mode", "wall")).to match [0, /only its descendants.*\n.*wrote/]
    expect(attach("-d", "1ms", "--no-children")).to match [1, /does not listen/]
  end

  it "saves all of a process that exits, and says so" do
    serve
    result = attached("--interval-ms", "1", signal: nil) { @server.puts("def last_words = burn(30); last_words; exit") }
    expect(result).to match [0, /\Apf2c: process \d+ has ended\n.*wrote/]
    expect(stacks.ms("last_words")).to be > 20
  end

  it "says so if the process has become a program that does not listen" do
    serve
    result = attached("--time-mode", "wall") { order("exec 'sh', '-c', 'echo; exec sleep 600'") }
    expect(result).to match [0, /\Apf2c: process \d+ no longer listens\n.*wrote/]
  end

  it "takes a window of a recording that is on, and names the options that do not apply" do
    serve("require 'pf2c'; Pf2c.start(time_mode: :wall); def before = sleep(0.2); before")
    began = Time.now
    expect(attach("-d", "20ms", "--time-mode", "wall", "--allocations", "--no-exceptions"))
      .to match [0, /\A.*a window .*\(wall, every 9 ms\); --allocations and --no-exceptions do not apply\n.*wrote/]
    expect([stats[:duration_ms], stacks.ms("before")]).to match [be_between(15, (Time.now - began) * 1000), 0]
    expect(order("Pf2c.stop.stats[:duration_ms]").to_f).to be > 200
  end

  it "rotates within the limit on the disk, into files that stand alone" do
    serve(busy)
    FileUtils.mkdir("profiles")
    File.write(old = "profiles/pf2c-20200101T000000Z-1s-00000000.msgpack", "x" * 40_000)
    result = attached("--rotate-s", "1", "--max-disk-mb", "0.04", "--time-mode", "wall",
                      signal: :HUP, until_file: "profiles/pf2c-????????T??????Z-1s-*[^0]*.msgpack") do
      eventually { (files - [old]).map { _1[/T\d+Z/] }.uniq.size > 1 }
    end
    expect(result).to match [0, /wrote profiles: \d+ files/]
    expect(files).not_to include(old)
    expect(files.map { stats(_1) }).to all(include(lost_ms: 0, notices: []))
  end

  it "fails if the file cannot take the chunks" do
    serve(busy)
    result = run(*command("--flush-s", "0.02"), rlimit_fsize: 100)
    expect(result).to have_attributes(errors: /is incomplete: .*too large/, status: have_attributes(exitstatus: 1))
  end

  it "shows progress on a terminal, and saves when that hangs up" do
    serve(busy)
    PTY.spawn({ "TERM" => "xterm" }, *command) do |screen, keyboard, client|
      shown = +""
      shown << screen.readpartial(100) until shown.include?("Recording 1 process: ")
      [screen, keyboard].each(&:close)
      expect(Process.wait2(client).last).to be_success
    end
    expect([stats[:notices], recorded?("hot")]).to eq [[], true]
  end
end
