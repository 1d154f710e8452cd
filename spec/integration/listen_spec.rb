# frozen_string_literal: true

RSpec.describe "pf2c/listen", :aggregate_failures, :any_jit, :listening, :programs, :tmpdir do
  attach = ListeningPrograms::Attach
  connection = attach::Connection
  sampling = "Pf2c.const_get(:Native)::Sampler.sampling?"

  def frame(kind, body = "") = ["pf2c", 1, kind, body.bytesize].pack("a4CaN") + body.b

  def start_frame(labels = "", **changes)
    values = Pf2c.const_get(:Native)::Listener.settings.to_h { |name, type| [name, type == :bool ? 0 : 10] }
    frame("S", values.merge(changes).values.pack("G*") + labels.b)
  end

  # All that the process says, after its welcome, until it hangs up.
  def reply_to(pid, bytes)
    socket = raw_socket(pid)
    reply = socket.read(10).clear
    begin
      socket.write(bytes)
      socket.close_write
    rescue SystemCallError
      nil # it has hung up already
    end
    loop { reply << socket.readpartial(1 << 16) }
  rescue EOFError, Errno::ECONNRESET
    reply
  ensure
    socket.close
  end

  it "records only while a client asks, gives it the last chunks at exit, and leaves no file" do
    program = start_puppet(env: { "PF2C_INTERVAL_MS" => "rubbish" })
    expect(program.ask("[Thread.list.size, #{sampling}]")).to eq [1, false]
    connection.open(program.pid) { _1.start(options) }
    eventually { !program.ask(sampling) }

    connection.open(program.pid) do |client|
      settings = client.start(options(time_mode: :wall, labels: { city: "Zürich" }))
      expect(settings).to include(shared: false, time_mode: :wall, interval_ms: 1.0, native: false)
      program.tell("burn(60); exit")
      expect(Process.wait2(program.pid).last).to be_success
      File.binwrite("profile.msgpack", client.read)
      expect(Programs::Stacks.parse(report("--format", "collapsed", "--label", "city=Zürich")).ms("burn")).to be > 30
      expect([client.ended?, client.finish, socket_files(program.pid), program.output.read]).to eq [true, "", [], ""]
    end
  end

  it "listens in a fork, in a daemon and after a failed exec, and a fork keeps no client of its parent's" do
    program = start_puppet
    first = connection.open(program.pid).tap { _1.start(options) }
    program.ask("exec('/missing') rescue 0")
    expect(first.tap(&:read)).to be_ended
    client = connection.open(program.pid).tap { _1.start(options) }
    child = program.ask("fork { answer $$; obey } and sleep")
    expect([answers?(child), program.ask(sampling)]).to eq [true, false]
    Process.kill(:KILL, program.pid)
    expect { eventually { client.read.nil? } }.to raise_error(attach::Gone, /has gone/)
    daemon = program.ask("Process.daemon(true, true) && $$")
    expect([answers?(daemon), socket_files(child)]).to eq [true, []]
  end

  it "has its thread asleep, and takes no timer and no signal", :linux, :once do
    program = start_puppet('require "pf2c"')
    state = 'File.read("/proc/self/status")[/^SigCgt.*/] + (File.read("/proc/self/timers") rescue "")'
    before = program.ask(state)
    program.ask('require("pf2c/listen") && load("pf2c/listen.rb")')
    expect([answers?(program.pid), program.ask(state), socket_files(program.pid).size]).to eq [true, before, 1]
    statuses = Dir["/proc/#{program.pid}/task/*/status"].select { File.read(_1).include?("pf2c listener") }
    switches = -> { statuses.map { File.read(_1)[/^voluntary.*/] } }
    expect(statuses.size).to eq 1
    eventually { switches.call == sleep(0.25).then { switches.call } }
  end

  it "goes on listening when the program closes its descriptors or uses them all", :once do
    program = start_puppet
    program.ask("(100..110).each { IO.for_fd(_1).close rescue 0 }.size")
    eventually { complaint_about(program.pid).nil? }
    expect(answers?(program.pid)).to be true
    program.ask("Process.setrlimit(:NOFILE, 128); $files = []; (loop { $files << File.open('/dev/null') } rescue 0)")
    first = connection.open(program.pid)
    second = raw_socket(program.pid)
    cpu = "Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)"
    expect(program.ask("-#{cpu} + sleep(0.2).then { #{cpu} }")).to be < 0.05
    first.close
    expect(second.read(10)).to eq frame("w")
  end

  it "is silent where there is no engine", :once do
    source = 'Object.send(:remove_const, :RUBY_ENGINE); RUBY_ENGINE = "jruby"; require "pf2c/listen"'
    program = start_puppet(source)
    expect([program.ask("Pf2c.supported?"), connection.listening?(program.pid)]).to eq [false, false]
  end

  it "holds a request to the ranges of the options, and says what is wrong with one", :once do
    pid = start_puppet.pid
    numbers = Pf2c.const_get(:Options)::TABLE.slice(:interval_ms, :flush_s, :allocation_interval, :malloc_interval)
    numbers.each do |name, option|
      least, most = option.allowed.minmax
      [least, most].each { expect(reply_to(pid, start_frame(name => _1))).to start_with("pf2c\1s") }
      [least.to_f.prev_float, most + 1, Float::NAN].each do |number|
        expect(reply_to(pid, start_frame(name => number))).to eq frame("f", "#{name} is out of range")
      end
    end
    labels = ->(count, size = 1) { Array.new(count) { "#{_1}\0#{"x" * size}\0" }.join }
    checker = Pf2c.const_get(:Options)::Checker
    expect(reply_to(pid, start_frame(labels[checker::MAX_LABELS, checker::MAX_LABEL_BYTES]))).to start_with("pf2c\1s")
    { start_frame(labels[65]) => "too many labels", start_frame(labels[1, 257]) => "too long",
      start_frame("a\0\xff\0") => "not UTF-8", start_frame("a\0") => "no value", start_frame(io: 2) => "io is out",
      start_frame * 2 => "recording already", frame("R") => "not recording", frame("T", "x") => "wrong size",
      frame("?") => "unknown kind", frame("T").sub("\1", "\2") => "another version",
      "GET / HTTP/1.1\r\n" => "not a request" }.each { |bytes, why| expect(reply_to(pid, bytes)).to include(why) }
  end

  it "is unharmed by rubbish, and by clients that are silent or never read", :once do
    program = start_puppet
    recorder = connection.open(program.pid).tap { _1.start(options) }
    random = Random.new(16)
    samples = [frame("T"), start_frame("a\0b\0") + frame("A") + frame("F"), frame("R")]
    200.times do |round|
      recorder.read(afresh: true) if (round % 20).zero?
      bytes = Array.new(2) { samples.sample(random:) }.join
      random.rand(3).times { bytes[random.rand(bytes.size), random.rand(3)] = random.bytes(random.rand(3)) }
      expect(reply_to(program.pid, bytes)).to be_empty.or start_with("pf2c\1")
    end
    silent = Array.new(40) { raw_socket(program.pid).tap { _1.write("pf2") && _1.read(10) } }
    deaf = raw_socket(program.pid).tap { _1.write_nonblock(frame("T") * 2000) }
    expect([answers?(program.pid), program.ask("burn(30); 1")]).to eq [true, 1]
    expect(Programs::Stacks.of(profile_of(recorder.finish)).ms("burn")).to be_positive
    [recorder, deaf, *silent].each(&:close)
    eventually { !program.ask(sampling) }
  end

  describe "the client", :linux, :once do
    it "says why it cannot reach a process, and what to do" do
      wrapped = start_puppet(wrapper: ["sh", "-c", '"$@"; true', "sh"])
      pid = wrapped.ask("$$")
      expect(complaint_about(wrapped.pid)).to be_a(attach::NotListening).and have_attributes(message: /#{pid} does;/)
      expect(complaint_about(start_puppet("").pid).message).to include('does not listen; add `require "pf2c/listen"`')
      expect(complaint_about((Dir.children("/proc/#{pid}/task").map(&:to_i) - [pid]).first).message).to match(/thread/)
      expect([0, -1, 2**30, 2**70].map { complaint_about(_1) })
        .to all(be_a(attach::Gone).and(have_attributes(message: /\Athere is no process/)))

      Process.kill(:STOP, pid)
      eventually { attach::Target.new(pid).stopped? }
      expect(complaint_about(pid).message).to include("kill -CONT #{pid}")
      Process.kill(:CONT, pid)
      stub_const("Pf2c::Attach::Connection::MORE_TRIES", 0)
      File.unlink(*socket_files(pid))
      eventually { complaint_about(pid).message.include?("has been removed") }

      wrapped.tell("exec 'sleep', '60'")
      eventually { complaint_about(pid).message.include?("(sleep) is not a Ruby process") }
      Process.kill(:KILL, -wrapped.pid)
      eventually { complaint_about(wrapped.pid).message.include?("zombie") }
    end

    it "talks to no other process than the one asked for, and not to another version" do
      program = start_puppet(<<~RUBY)
        require "socket"
        Dir.mkdir(directory = "#{Dir.pwd}/pf2c-listen-0", 0o700)
        $server = UNIXServer.new("\#{directory}/\#{$$}-00000000")
        $other = UNIXServer.new("\#{directory}/#{Process.pid}-00000000")
      RUBY
      stub_const("ENV", ENV.to_h.merge("TMPDIR" => Dir.pwd))
      program.tell('$server.accept.write("pf2c\2w\0\0\0\0")')
      expect(complaint_about(program.pid).message).to include("another version of pf2c")
      expect(connection.listening?(Process.pid)).to be false
      File.chmod(0o755, "pf2c-listen-0")
      expect(connection.listening?(program.pid)).to be false
    end
  end

  describe "with other users and namespaces", :linux, :once do
    before do
      skip "it needs root" unless Process.euid.zero?
      stub_const("Pf2c::Attach::Connection::MORE_TRIES", 0)
    end

    def start_contained(*flags, mounts: "true", env: {})
      unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", *flags]
      skip "namespaces are not allowed" unless system(*unshare, "true", err: File::NULL)
      program = start_puppet(wrapper: [*unshare, "sh", "-c", "#{mounts} && exec \"$@\"", "sh"], env:)
      [program, ListeningPrograms::Attach::Family.new(program.pid).look.last]
    end

    it "answers its own user and root alone, even if the directory is opened to others" do
      program = start_puppet
      expect(as_user(54_321) { complaint_about(program.pid).message }).to include("belongs to root; run pf2c as")
      File.chmod(0o777, ".", path = socket_files(program.pid).first)
      File.link(path, "exposed")
      expect(as_user(54_321) { UNIXSocket.new("exposed").read }).to include("only its own user and root")

      program.ask("Dir.chroot('.'); Process::UID.change_privilege(54_321)")
      expect(answers?(program.pid)).to be true
      expect(as_user(54_321) { complaint_about(program.pid).message }).to include("cannot reach; run pf2c as root")
    rescue Errno::EXDEV
      skip "the directory for tests is on another file system than /tmp"
    end

    it "tells apart containers with pid 1 that share /tmp, and is reached inside one" do
      contained = Array.new(2) { start_contained("--net") }
      contained.each do |program, pid|
        seen = connection.open(pid) { _1.start(options) && program.ask("[$$, #{sampling}]") }
        expect(seen).to eq [1, true]
      end
      source = "print Pf2c.const_get(:Attach)::Connection.open(1, &:threads).empty?"
      expect(run("nsenter", "-t", contained.last.last.to_s, "-p", "-m", "-n", RbConfig.ruby, "--disable-gems",
                 "-I#{Programs::ROOT}/lib", "-rpf2c/attach/connection", "-e", source).output).to eq "false"
    end

    it "is reached in a TMPDIR of its own mount namespace when /tmp is read-only, and says when nothing is writable" do
      lock = "for d in /tmp /dev/shm /var/tmp; do mount --rbind $d $d && mount -o remount,ro,bind $d; done"
      _, pid = start_contained(mounts: "#{lock}; mount -t tmpfs none #{Dir.pwd}", env: { "TMPDIR" => Dir.pwd })
      expect([answers?(pid), Dir.children(".")]).to eq [true, []]
      _, pid = start_contained(mounts: lock, env: { "TMPDIR" => nil })
      eventually { complaint_about(pid).message.include?("could make no socket") }
    end

    it "is reached by the host's root in a user namespace that does not know it" do
      skip "namespaces are not allowed" unless system("unshare", "--user", "true", err: File::NULL)
      program = start_puppet('require "pf2c"', wrapper: %w[unshare --user --keep-caps])
      %w[uid_map gid_map].each { File.write("/proc/#{program.pid}/#{_1}", "0 54321 1") }
      # Not by a require, since that user may not be able to read this checkout.
      program.ask("Process::Sys.setgid(0); Process::Sys.setuid(0)")
      program.ask("Pf2c.const_get(:Standby).on_arrival { Pf2c.const_get(:Native)::Listener.start }")
      expect([attach::Target.new(program.pid).users.first, answers?(program.pid)]).to eq [54_321, true]
      FileUtils.rm_r(attach::Address.new(attach::Target.new(program.pid)).bound_paths.map { File.dirname(_1) })
    end
  end
end
