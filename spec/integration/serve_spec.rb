# frozen_string_literal: true

require "json"
require "net/http"
require "open3"
require "socket"
require_relative "../viewer/shop_profile"

RSpec.describe "pf2c serve", :any_ruby, :tmpdir do
  let(:pf2c) { [RbConfig.ruby, File.expand_path("../../exe/pf2c", __dir__)] }
  let(:firefox_profiler) { "https://profiler.firefox.com" }

  before { ShopProfile.write_all }

  # Yields its input, its errors and its pid; then stops it, and gives its status.
  def serving(*arguments)
    Open3.popen3(*pf2c, "serve", *arguments) do |input, _output, errors, process|
      begin
        @url = URI(errors.readline[/serving on (\S+)/, 1])
        yield input, errors, process
      ensure
        input.close
        stop(process)
      end
      process.value
    end
  end

  def stop(process)
    Process.kill(:TERM, process.pid) if process.alive?
  rescue Errno::ESRCH
    nil
  end

  def request(route, method: "GET", **headers)
    path = route.start_with?("/") ? route : @url.path + route
    Net::HTTP.start(@url.host, @url.port, nil) { _1.send_request(method, path, nil, headers.transform_keys(&:to_s)) }
  end

  def status = JSON.parse(request("status").body)

  def header = JSON.parse(request("data").body.lines.first)

  def source(path) = request("source/#{header["strings"].index(path)}")

  def failure(*arguments)
    errors, status = Open3.capture2e(*pf2c, "serve", *arguments)
    [status.exitstatus, errors.lines.last.chomp]
  end

  it "serves the viewer and Firefox JSON under a token, on loopback" do
    stopped = serving("after.msgpack") do |_input, errors|
      expect(@url.to_s).to match(%r{\Ahttp://127\.0\.0\.1:\d+/\h{32}/\z})
      encoded = URI.encode_www_form_component("#{@url}profile")
      expect(errors.readline).to end_with("#{firefox_profiler}/from-url/#{encoded}\n")
      expect(request("").body).to include("<canvas", "connect-src 'self'")
      expect(JSON.parse(request("profile").body)).to include("meta", "threads")
      expect(request(@url.path.chomp("/"))["location"]).to eq(@url.to_s)

      refused = ["/", "/profile", "/#{"0" * 32}/profile", "#{@url.path.chop.chop}/", "shop.rb", "base", "diff"]
      expect(refused.map { request(_1).code }).to all(eq("404"))
      expect(request("", method: "DELETE").code).to eq("405")
    end
    expect(stopped).to be_success
  end

  it "answers to its own names alone, and lets only the Firefox Profiler read across origins" do
    serving("after.msgpack") do
      codes = ["localhost:8000", "[::1]", "shop.test", "127.0.0.1.shop.test"].map { request("status", host: _1).code }
      expect(codes).to eq(%w[200 200 403 403])

      allowed = [["profile", firefox_profiler], ["profile", "https://shop.test"], ["data", firefox_profiler]]
                .map { |route, origin| request(route, origin:)["access-control-allow-origin"] }
      expect(allowed).to eq([firefox_profiler, nil, nil])
    end
  end

  it "serves a source file only while it matches its digest" do
    serving("after.msgpack") do
      shop = File.expand_path("shop.rb")
      expect(source(shop).body).to eq(ShopProfile::SOURCE)
      File.write("rss", "a file that a string of the profile happens to name")
      File.write("shop.rb", "# changed")
      answers = [source(shop), source("rss"), request("source/999999999"), request("source/shop.rb")]
      expect(answers.map { [_1.code, _1["pf2c-source"]] })
        .to eq([%w[404 changed], %w[404 unrecorded], %w[404 unrecorded], ["404", nil]])
    end
  end

  it "applies filters and --no-source" do
    serving("--pid", "101", "--no-source", "after.msgpack") do
      expect(header).to include("samples" => 6, "filtered" => true)
      expect(source(File.expand_path("shop.rb"))["pf2c-source"]).to eq("withheld")
      expect(request("profile").body).not_to include("item.cost")
    end
  end

  it "follows a command without resetting it, goes on after it, and exits as it did" do
    program = "def spin = (1000.times { _1.to_s } until $stdin.wait_readable(0)); spin; exit 3"
    stopped = serving("--flush-s", "0.1", "-o", "live.collapsed", "--", RbConfig.ruby, "-e", program) do |input, errors|
      sleep 0.05 until request("profile").body.include?("Object#spin")
      expect(status).to include("progress" => "running")
      so_far = header["samples"]
      input.close
      expect(errors.each_line.lazy.drop(1).first).to include("the command has ended")
      expect(status).to include("progress" => "ended")
      expect(header["samples"]).to be >= so_far
    end
    expect(stopped.exitstatus).to eq(3)
    expect(File.read("live.collapsed")).to include("Object#spin")
  end

  it "names the signal that killed the command, and gives answers only for the newest data" do
    program = "$stdin.read; Process.kill(:KILL, $$)"
    serving("--flush-s", "0.1", "--time-mode", "wall", "--", RbConfig.ruby, "-e", program) do |input, errors|
      sleep 0.05 until status && header["samples"].positive?
      input.close
      errors.each_line.find { _1.include?("has ended") }
      expect(status).to include("progress" => "ended", "signal" => "KILL")
      expect(header).to include("unfinished" => 1)
      expect([0, 1].map { request("answers/#{status["version"] - _1}").code }).to eq(%w[200 204])
    end
  end

  it "opens on CPU time if the base has no wall time, and names a base that lacks the metric that is asked for" do
    system(*pf2c, "record", "--quiet", "-o", "cpu.msgpack", "--", RbConfig.ruby, "-e", "", exception: true)
    serving("--base", "cpu.msgpack", "after.msgpack") do
      expect(header.then { _1["metrics"][_1["metric"]] }).to include("name" => "cpu")
    end
    expect(failure("--metric", "wall", "--base", "cpu.msgpack", "after.msgpack"))
      .to match([1, /\Apf2c: cpu\.msgpack: .*wall/])
  end

  it "treats such a base the same in an html report" do
    system(*pf2c, "record", "--quiet", "-o", "cpu.msgpack", "--", RbConfig.ruby, "-e", "", exception: true)
    report = [*pf2c, "report", "-o", "both.html", "--base", "cpu.msgpack", "after.msgpack"]
    system(*report, exception: true)
    expect(File.read("both.html")).to include('id="data-diff"')
    expect(IO.popen([*report, "--metric", "wall"], err: %i[child out], &:read)).to match(/\Apf2c: cpu\.msgpack: .*wall/)
  end

  it "takes a command with no -- before it, as pf2 does", :once do
    status = serving("-b", "127.0.0.1", "--allocations", RbConfig.ruby, "-e", "exit 3", "--", "-p") do |_input, errors|
      errors.each_line.find { _1.include?("has ended") }
    end
    expect([status.exitstatus, File.exist?("profile.msgpack")]).to eq [3, true]
  end

  it "takes no flag's value for a command, whichever switch comes before it", :once do
    switches = IO.popen([*pf2c, "serve", "--help"], &:read).scan(/^ +(--[a-z-]+)  /).flatten
    expect(switches).to include("--mine")
    expect(switches.map { failure(_1, "--focus", "sort", "absent.msgpack") }).to all(match([1, /cannot read absent/]))
  end

  it "gives a base the metrics of delay, beside a command too", :once do
    serving("--base", "after.msgpack", "--", RbConfig.ruby, "-e", "$stdin.read") do
      expect(JSON.parse(request("base").body.lines.first)["metrics"].map { _1["name"] }).to include("gvl-delay")
    end
  end

  it "says where a recording is that it cannot convert, and fails as a command without Ruby did", :once do
    status, line = failure("-o", "out.html", "--", RbConfig.ruby, "-e", 'Dir.mkdir("out.html")')
    expect([status, line[/; the recording is in (.*)/, 1]]).to match [1, File.expand_path(Dir["out.html.*"].fetch(0))]
    expect(failure("--", "sh", "-c", "exit 7")).to match([7, /nothing was recorded/])
  end

  it "stops with its command when it is terminated" do
    serving("--", RbConfig.ruby, "-e", 'trap(:TERM) { exit 5 }; warn "ready"; sleep') do |_input, errors, process|
      errors.each_line.find { _1 == "ready\n" }
      stop(process)
      expect(process.value.exitstatus).to eq(5)
    end
  end

  it "names what is wrong in one line, and keeps an earlier profile" do
    File.write("profile.msgpack", "earlier")
    TCPServer.open("127.0.0.1", 0) do |taken|
      port = taken.addr[1]
      expect(failure("-p", port.to_s, "--", "true"))
        .to eq([1, "pf2c: cannot listen on 127.0.0.1 port #{port}: #{Errno::EADDRINUSE.new.message}"])
    end
    expect(failure("--", "true")).to match([1, /nothing was recorded/])
    expect(failure("--", "./absent")).to match([127, %r{cannot run \./absent}])
    expect(failure("-b", "", "absent.msgpack")).to match([2, /--bind takes an address/])
    expect(failure("-p", "x", "after.msgpack")).to match([2, /--port takes a number/])
    expect(failure("after.msgpack", "--", "true")).to match([2, /not both/])
    expect(File.read("profile.msgpack")).to eq("earlier")
  end
end
