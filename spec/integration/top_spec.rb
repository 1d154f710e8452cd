# frozen_string_literal: true

RSpec.describe "pf2c top", :once, :programs, :tmpdir do
  let(:keys) { "q quit" }

  def profile
    SketchedProfile.new do |sketch|
      sketch.mark("GET /一覧/#{"長" * 60}") { sketch.add("outer:1;商品#一覧:12", 300) }
      sketch.mark("GET /\e]2;title\a") { sketch.add("outer:1;Shop#pay:20;Kernel#sleep", 500, state: :blocked) }
    end.write("shop.msgpack")
  end

  # The shell stays its parent, and says how it ended.
  def start(terminal, *arguments)
    command = ["sh", "-c", 'echo $$ >top.pid; exec "$@"', "-", *Programs::COMMAND, "top", *arguments]
    terminal.type("clear; #{command.shelljoin}\n")
    terminal.await(keys)
  end

  def top_pid = Integer(File.read("top.pid"))

  def status_in(terminal)
    terminal.await(/#{TmuxTerminal::PROMPT}\s*\z/o)
    terminal.type("echo status $?\n")
    Integer(terminal.await(/^status \d+/)[/^status (\d+)/, 1])
  end

  def listening(source)
    program = program_file("require 'pf2c/listen'; $stdout.close; #{source}")
    IO.popen([RbConfig.ruby, "-I", File.join(Programs::ROOT, "lib"), "-e", "load ARGV[0]", program]) do |process|
      eventually { Pf2c.const_get(:Attach)::Connection.listening?(process.pid) }
      yield process.pid
    ensure
      Process.kill(:KILL, process.pid)
    end
  end

  before { require "pf2c/attach/session" }

  it "answers keys and resizes, and gives the terminal back at Ctrl-Z and at q" do
    TmuxTerminal.open do |terminal|
      before = terminal.state
      expect(start(terminal, profile)).to include "finished, all 0.8 s", "商品#一覧", "長…", '\x1B]2;title'
      expect(terminal.state).not_to eq before

      terminal.type("tt")
      expect(terminal.await("table: methods")).to match(/Kernel#sleep.*\n.*商品#一覧/)
      terminal.type("m")
      terminal.await("metric: gvl-delay")
      terminal.type("mms")
      terminal.await("by total CPU time")
      terminal.type("m/商品x")
      terminal.press("BSpace", "Up", "Enter")
      expect(terminal.await("filter: 商品\n")).to include("商品#一覧").and(satisfy { !_1.include?("Kernel#sleep") })
      terminal.press("Escape")
      terminal.await("Kernel#sleep")

      [[12, 3], [200, 60]].each do |width, height|
        terminal.resize(width, height)
        terminal.await(/\Ashop.msgpac.*\n(?:.*\n){#{height - 2}}#{keys}.*\n\z/)
      end

      terminal.press("C-z")
      terminal.await("Stopped")
      expect(terminal.state).to eq before
      terminal.run("fg")
      terminal.await(keys)
      terminal.type("q")
      expect([status_in(terminal), terminal.state]).to eq [0, before]
    end
  end

  it "gives the terminal back at Ctrl-C, SIGTERM, SIGHUP and an error" do
    TmuxTerminal.open do |terminal|
      before = terminal.state
      { 130 => -> { terminal.press("C-c") }, 143 => -> { Process.kill(:TERM, top_pid) },
        129 => -> { Process.kill(:HUP, top_pid) },
        1 => -> { File.binwrite("shop.msgpack", ChunkFile.chunk("\x01"), mode: "a") } }.each do |status, ending|
        start(terminal, profile, "--every", "50ms")
        ending.call
        expect([status_in(terminal), terminal.state]).to eq [status, before]
      end
    end
  end

  it "ends when its terminal does", :linux do
    TmuxTerminal.open { start(_1, profile) }
    expect(eventually { !Pf2c.const_get(:Attach)::Family::ProcTable.running?(top_pid) }).to be true
  end

  it "names the line that is stuck with the GVL, holds still in a pause, and says that the process was killed" do
    source = <<~RUBY
      require "fiddle"
      def hash_password = Fiddle::Function.new(Fiddle.dlopen(nil)["sleep"], [:int], :int, need_gvl: true).call(600)
      30.times { Thread.new { loop { sleep 0.01 } } }
      hash_password while sleep(0.02)
    RUBY
    listening(source) do |pid|
      TmuxTerminal.open do |terminal|
        before = terminal.state
        start(terminal, pid.to_s, "--every", "50ms")
        terminal.await(/held at program.rb:2, Object#hash_password/)
        terminal.type("p")
        paused = terminal.await("p resume")
        sleep 0.15
        expect(terminal.screen).to eq(paused).and start_with "Paused: pid #{pid}, the last"

        Process.kill(:KILL, pid)
        last = terminal.await(TmuxTerminal::PROMPT)
        expect([status_in(terminal), terminal.state]).to eq [0, before]
        expect(last).to include "Process #{pid} was killed", "hash_password"
      end
    end
  end

  it "prints snapshots of a recording that is on, with no escape sequence, until the pipe closes" do
    listening("Pf2c.start(time_mode: :cpu); File.write('on', ''); def churn = loop { 1 + 1 }; churn") do |pid|
      eventually { File.exist?("on") }
      text = IO.popen([*Programs::COMMAND, "top", pid.to_s, "--every", "50ms"]) { _1.gets("Object#churn") }
      expect(Process.last_status).to be_success
      expect(text).to include("pid #{pid} (shared recording)", "lines by CPU time").and match(/\A[[:print:]\n]*\z/)
    end
  end
end
