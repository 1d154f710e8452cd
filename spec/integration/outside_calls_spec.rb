# frozen_string_literal: true

RSpec.describe "the markers of Net::HTTP", :any_jit, :programs, :tmpdir do
  # It sends the end of each body 20 ms after the rest.
  let(:server) { <<~'RUBY'.lines(chomp: true).join("; ") }
    require "socket"
    server = TCPServer.new("127.0.0.1", 0)
    port = server.addr[1]
    reply = ->(peer) { peer.write("HTTP/1.1 201 Created\r\ncontent-length: 2\r\n\r\na"); sleep 0.02; peer.write("b") }
    Thread.new { loop { Thread.new(server.accept) { |peer| reply[peer] while peer.gets("\r\n\r\n") } } }
  RUBY

  def wrap_by(manner)
    return "Net::HTTP.prepend(Module.new { def request(...) = super })" if manner == :prepend

    "class Net::HTTP; alias plain request; remove_method :request; def request(*all, &block) = plain(*all, &block); end"
  end

  it "has one for each request, with its host, line, connect and body, though net/http is loaded later" do
    was_loaded = answer_of(<<~RUBY)
      #{server}; require "pf2c/sidekiq"; answer !!defined?(Net::HTTP)
      require "net/http"; require "open-uri"; #{wrap_by(:alias)}; #{wrap_by(:prepend)}
      Net::HTTP.prepend(Module.new { private def on_connect = sleep(0.03) })
      Pf2c.start(out: "profile.msgpack")
      Net::HTTP.get(URI("http://s3cret:s3cret@127.0.0.1:\#{port}/s3cret?s3cret"))
      Net::HTTP.new("127.0.0.1", port).delete("/")
      URI.open("http://127.0.0.1:\#{port}/").read
      Net::HTTP.start("127.0.0.1", port) { |http| sleep 0.02; http.get("/") }
      Pf2c.stop
    RUBY
    rows = MarkerRows.read
    expect(was_loaded).to be false
    expect(rows.map(&:name).uniq).to eq ["http 127.0.0.1"]
    # On a busy machine any connect may end long enough before its request to be marked alone.
    connects, requests = rows.partition { _1.text.include?("'method' 'connect'") }
    expect(requests.map { [_1.text[/'status' '201' 'method' '(\w+)'/, 1], _1.lines_in("program.rb").last] })
      .to eq [["GET", 5], ["DELETE", 6], ["GET", 7], ["GET", 8]]
    expect(connects.last.lines_in("program.rb").last).to eq 8
    expect(rows.sum(&:duration)).to be >= 4 * 49_000
    expect(rows.map(&:text).join).not_to include("s3cret")
  end

  it "wraps a Net::HTTP that is loaded and wrapped already, or replaced as by WebMock, and marks a failure" do
    answer_of(<<~RUBY)
      #{server}; require "net/http"; #{wrap_by(:alias)}; #{wrap_by(:prepend)}
      mock = Class.new(Net.send(:remove_const, :HTTP)) { def request(call, *) = call.path == "/stub" ? :stub : super }
      Net.const_set(:HTTP, mock)
      public def request(path) = path # a script's helper, which Net::HTTP inherits
      require "pf2c/middleware"
      request("/")
      closed = TCPServer.open("127.0.0.1", 0) { _1.addr[1] }
      Pf2c.start(out: "profile.msgpack")
      %w[/stub /real].each { Net::HTTP.new("127.0.0.1", port).request(Net::HTTP::Get.new(_1)) }
      Net::HTTP.start("127.0.0.1", closed) rescue nil
      def TCPSocket.open(*, **) = raise(SocketError)
      Net::HTTP.new("http://user:s3cret@127.0.0.1/", port, nil).head("/") rescue nil
      Pf2c.stop
    RUBY
    expect(Timeline.of_file.markers.map { [_1.name, _1.data] })
      .to eq [["http 127.0.0.1", "method=GET, status=201"], ["http 127.0.0.1", "method=connect, error=Errno::ECONNREFUSED"],
              ["http [other]", "method=HEAD, error=SocketError"]]
  end
end
