# frozen_string_literal: true

require "timeout"

RSpec.describe Pf2c::Middleware do
  let(:errors) { StringIO.new }
  let(:ok) { ->(_env) { [200, {}, ["ok"]] } }

  before { described_class.const_get(:Faults).instance_variable_get(:@reported).clear }

  def env_for(path, **more)
    { "REQUEST_METHOD" => "GET", "PATH_INFO" => path, "QUERY_STRING" => "", "rack.errors" => errors, **more }
  end

  def serve(middleware, path = "/users/7", **)
    status, headers, body = middleware.call(env_for(path, **))
    text = +""
    body.respond_to?(:each) ? body.each { text << _1 } : body.call(text)
    body.close if body.respond_to?(:close)
    [status, headers, text]
  end

  def recorded(&) = Timeline.new(Pf2c.profile(time_mode: :wall, native: false, &))

  def around(**, &app) = described_class.new(app || ok, **)

  it "hands back the application's own response while the profiler is off, and allocates nothing" do
    response = [200, {}, Enumerator.new { _1 << "a" }]
    middleware = around { response }
    env = env_for("/").freeze
    made = Array.new(3) do
      before = GC.stat(:total_allocated_objects)
      middleware.call(env)
      GC.stat(:total_allocated_objects) - before
    end
    expect(made.last).to eq 0
    expect(middleware.call(env)).to be response
  end

  it "labels the work of a request from its start, and nothing after it" do
    middleware = around(route: ->(env) { env["late"] }) do |env|
      Pf2c.mark("inside")
      sleep 0.02
      env["late"] = "/users/:id"
      [201, {}, []].freeze
    end
    timeline = recorded { serve(middleware, "REQUEST_METHOD" => "POST").then { Pf2c.mark("after") } }
    expect(timeline.data(method: "POST", route: "/users/:id")).to eq("inside" => nil, "POST /users/:id" => "status=201")
    expect(timeline.stacks(route: "/users/:id")).to include("sleep")
  end

  describe "the time in the queue", :tmpdir do
    it "ends exactly where its request starts" do
      Pf2c.profile(out: "profile.msgpack", native: false) do
        sent = Time.now.to_f.tap { sleep 0.02 }
        serve(around, "HTTP_X_REQUEST_START" => format("t=%.6f", sent))
      end
      queue, request = MarkerRows.read
      expect(queue).to have_attributes(name: "queue", category: 10, duration: be >= 19_000, finish: request.start)
    end

    def seconds_of(env) = described_class.const_get(:QueueTime).of(env)&.fdiv(1e9)

    it "is read in each proxy's form, without the wait for the body" do
      sent = Time.now - 100
      forms = ["t=%s.%3N", "%s.%6N", "%s%3N", "t=%s%3N", "t=%s%6N D=12", "%s%9N", "t=%s%3N, t=1"]
      waits = forms.map { seconds_of("HTTP_X_REQUEST_START" => sent.strftime(_1)) }
      waits << seconds_of("HTTP_X_REQUEST_START" => "", "HTTP_X_QUEUE_START" => sent.strftime("%s%3N"))
      waits << seconds_of("HTTP_X_QUEUE_START" => (sent - 70).strftime("%s%3N"), "puma.request_body_wait" => 70_000.0)
      expect(waits).to all(be_between(99.9, 130))
    end

    it "is not read from rubbish, the future or long ago" do
      times = [Time.now + 100, Time.now - 3600].map { _1.strftime("%s%3N") }
      texts = ["t=", "-1", "1e12", "NaN", "\xff", "9" * 5000, Time.now.strftime("%s"), Time.now.strftime("%s%3Nx"), 7]
      expect((times + texts).map { seconds_of("HTTP_X_REQUEST_START" => _1) }).to all(be_nil)
    end
  end

  it "takes its labels from a thread that outlives the request" do
    go = Queue.new
    thread = nil
    linger = -> { [go.pop, sleep(0.02), Pf2c.mark("later"), Pf2c.label(job: "a") { Pf2c.mark("job") }] }
    timeline = recorded do
      serve(around { (thread = Thread.new(&linger)) && Thread.new { Pf2c.mark("helper") }.join && [200, {}, []] }, "/a")
      go.push(1) && thread.join
    end
    expect(timeline.names).to include("later", "job")
    expect(timeline.names(route: "/a")).to contain_exactly("helper", "GET /a")
    expect(timeline.stacks(route: "/a")).not_to include("sleep")
  end

  it "marks a request that raises or throws, without the error's message" do
    timeline = recorded do
      expect { serve(around { raise NotImplementedError, "secret" }, "/a") }.to raise_error(NotImplementedError)
      expect { serve(around { throw :async }, "/b") }.to throw_symbol(:async)
    end
    expect(timeline.data).to eq("GET /a" => "error=NotImplementedError", "GET /b" => nil)
  end

  it "marks a request once if it is in the stack twice, and again if its env is used again" do
    env = env_for("/a")
    expect(recorded { 2.times { described_class.new(around).call(env) } }.names).to eq ["GET /a"] * 2
  end

  it "refuses settings that cannot work" do
    expect { around(authorize: true) }.to raise_error(ArgumentError, /authorize must respond to call/)
    expect { around(log: "a.log") }.to raise_error(ArgumentError, /log must respond to info or write/)
    expect { around(profile: {}) }.to raise_error(ArgumentError, /needs authorize/)
    expect { around(authorise: ok) }.to raise_error(ArgumentError, /authorise/)
    expect { around(authorize: ok, profile: { interval_ms: 0 }) }.to raise_error(ArgumentError, /interval_ms/)
  end

  describe "bodies" do
    { each: -> { Enumerator.new { |out| Pf2c.mark("body") { out << "a" << "b" } } },
      call: -> { ->(out) { Pf2c.mark("body") { out << "a" << "b" } } } }.each do |way, body|
      it "follows one that streams by #{way}" do
        timeline = recorded { expect(serve(around { [200, {}, body.call] }).last).to eq "ab" }
        inner, request = timeline.markers(route: "/users/*").partition { _1.name == "body" }.flatten
        expect(request).to have_attributes(name: "GET /users/*", data: "status=200").and be_covers(inner)
      end
    end

    it "marks the error of one that raises" do
      app = around { [200, {}, Enumerator.new { raise IOError }] }
      expect(recorded { expect { serve(app) }.to raise_error(IOError) }.data.values).to eq ["status=200, error=IOError"]
    end

    it "has the methods of the body, and no others" do
      file = File.new(__FILE__)
      recorded do
        body = around { [200, {}, file] }.call(env_for("/")).last
        expect(%i[each call to_ary to_path close to_str].select { body.respond_to?(_1) }).to eq %i[each to_path close]
        expect([body].flatten.first.to_path).to eq __FILE__
        expect { body.close }.to change(file, :closed?).to(true)
      end
    end

    it "ends the request once, at to_ary or at close" do
      parts = Class.new(Array).new(["a"])
      timeline = recorded do
        expect(around { [200, {}, parts] }.call(env_for("/a")).last.to_ary).to eq ["a"]
        around { [200, {}, parts] }.call(env_for("/b")).last.tap(&:close).close
      end
      expect(timeline.names).to eq ["GET /a", "GET /b"]
    end

    it "follows a partial hijack, and lets go at a full one" do
      partial = around { [200, { "rack.hijack" => ->(out) { Pf2c.mark("write") { out << "a" } } }.freeze, []] }
      full = around { |env| [101, {}, Enumerator.new { _1 << "" }].tap { env["rack.hijack_io"] = StringIO.new } }
      timeline = recorded do
        expect(partial.call(env_for("/a"))[1]["rack.hijack"].call(+"")).to eq "a"
        full.call(env_for("/b"))
      end
      expect(timeline.names(route: "/a")).to contain_exactly("write", "GET /a")
      expect(timeline.data(route: "/b")).to eq("GET /b" => "status=101")
    end
  end

  describe "routes" do
    def names_of(middleware, paths, **env) = recorded { paths.each { serve(middleware, _1, **env) } }.names

    it "keeps only a path's first word, and a method that is standard" do
      paths = [nil, "/", "/users", "/users/alice/7", "/v2/x", "/9f86d081", "/Alice", "/a.b", "/\xff", "/a\nb", "*"]
      expect(names_of(around, paths, "REQUEST_METHOD" => "BREW"))
        .to eq(%w[/ / /users /users/* /v2/*].fill("[other]", 5, 6).map { "OTHER #{_1}" })
    end

    it "names a bounded number of routes, and none that is refused" do
      paths = ("aaa".."bzz").map { "/#{_1}" }
      expect(names_of(around, paths).uniq.size).to eq 101
      expect(names_of(around(route: ->(env) { env["PATH_INFO"] }), paths).uniq.size).to eq 1001
      expect(names_of(around { [404, {}, []] }, paths).uniq).to eq ["GET [other]"]
    end

    it "does not name a request after its error page, though Rails 7.1 renders that with the same env" do
      failing = around do |env|
        env.update("action_dispatch.original_request_method" => "POST", "REQUEST_METHOD" => "GET",
                   "action_dispatch.route_uri_pattern" => "/500(.:format)")
        [500, {}, []]
      end
      expect(names_of(failing, ["/users"], "REQUEST_METHOD" => "POST")).to eq ["POST /users"]
    end

    it "reads the patterns that Rails 7.1 and Sinatra leave" do
      rails = { "action_dispatch.route_uri_pattern" => "/admin(.:format)" }
      expect(names_of(around, ["/x"], **rails)).to eq ["GET /admin"]
      expect(names_of(around, ["/x"], **rails, "sinatra.route" => "GET /:id")).to eq ["GET /admin/:id"]
    end

    it "outlives a hook that raises, and says so once" do
      expect(names_of(around(route: ->(_env) { raise KeyError, "secret" }), %w[/a /a])).to eq ["GET /a"] * 2
      expect(errors.string).to match(/\Apf2c: KeyError at [^\n]*middleware_spec[^\n]*; the request went on\n\z/)
    end
  end

  describe "the page of one request" do
    # A page may hold the source of this file, so what is looked for in one is not written here.
    let(:shown) { "shown".reverse }
    let(:secret) { "secret".reverse }
    let(:asking) { { "QUERY_STRING" => "token=#{secret}&pf2c=profile", "HTTP_COOKIE" => secret } }
    let(:anyone) { ->(_env) { true } }

    it "is not given without a check, or if the check raises or gives anything but true" do
      refusals = [false, [401, {}, []], "false", 0].map { |answer| ->(_env) { answer } }
      [nil, ->(_env) { raise "no" }, *refusals].each do |authorize|
        expect(serve(around(authorize:), **asking)).to eq [200, {}, "ok"]
      end
    end

    it "is not given unless it is asked for" do
      middleware = around(authorize: ->(_env) { raise Exception }) # rubocop:disable Lint/RaiseException
      ["", "xpf2c=profile", "pf2c=profiles", "\xff"].each do |query|
        expect(serve(middleware, "QUERY_STRING" => query).last).to eq "ok"
      end
      expect(serve(middleware, **asking, "HTTP_UPGRADE" => "websocket").last).to eq "ok"
    end

    it "shows the request and its body, and nothing that the client sent" do
      body = Enumerator.new { |out| Pf2c.mark(shown) { out << "a" } }
      status, headers, page = serve(around(authorize: anyone) { [500, { "Set-Cookie" => "a=b" }, body] }, **asking)
      expect([status, headers]).to match [200, include("cache-control" => "no-store", "set-cookie" => "a=b",
                                                       "content-length" => page.bytesize.to_s)]
      expect(Timeline.embedded_in(page)).to include(shown)
      expect(Timeline.embedded_in(page)).not_to include(secret)
      expect(Pf2c).not_to be_running
    end

    it "shows only that request of a recording, which goes on" do
      other = around { Pf2c.mark(secret, sql: "#{secret} too") { [200, {}, []] } }
      go = Queue.new
      neighbour = Thread.new { go.pop && Pf2c.label(user: "#{secret} as well") { serve(other) } }
      mine = around(authorize: anyone) { Pf2c.mark(shown) { go.push(1) && neighbour.join && [200, {}, []] } }
      page = nil
      timeline = recorded { page = serve(mine, "HTTP_PF2C" => "profile").last.tap { Pf2c.mark("later") } }
      expect(Timeline.embedded_in(page).scan(/#{shown}|#{secret}/).uniq).to eq [shown]
      expect(timeline.names).to include(shown, secret, "later")
    end

    it "cuts off a body that never ends" do
      stub_const("#{described_class}::CapturedResponse::MAX_BYTES", 100)
      [Enumerator.produce { "abc" }, ->(stream) { loop { stream.write("abc") } }].each do |body|
        expect(serve(around(authorize: anyone) { [200, {}, body] }, **asking).last).to start_with "<!doctype html>"
      end
    end

    it "passes on the application's error, having called it once" do
      calls = 0
      middleware = around(authorize: anyone) { raise Pf2c::Error, "call #{calls += 1}" }
      expect { serve(middleware, **asking) }.to raise_error(Pf2c::Error, "call 1")
      expect(Pf2c).not_to be_running
    end

    { Recording: :prepare, Formats: :write }.each do |name, step|
      it "gives the application's response if the profiler cannot #{step}" do
        allow(Pf2c.const_get(name)).to receive(step).and_raise(Pf2c::Error, "no room")
        calls = 0
        expect(serve(around(authorize: anyone) { [202, { "a" => "b" }, ["call #{calls += 1}"]] }, **asking))
          .to eq [202, { "a" => "b" }, "call 1"]
        expect(errors.string).to eq "pf2c: no room; the request went on\n"
      end
    end
  end

  describe "the log" do
    let(:log) { StringIO.new }

    it "gets one line for a request and its body, with no recording and nothing that the client sent" do
      kind = Class.new
      body = Enumerator.new { |out| out << Array.new(3000) { kind.new }.size.to_s }
      middleware = around(log:, route: ->(_env) { "a \"b\"\n" }) { Array.new(2000) { kind.new } && [200, {}, body] }
      expect(serve(middleware, "QUERY_STRING" => "s3cret").last).to eq "3000"
      expect(log.string).to match(/\Apf2c method=GET route="a \\"b\\"\\n" status=200( \w+=[\d.]+)+\n\z/)
      expect(log.string[/ objects=(\d+)/, 1].to_i).to be_between(5000, 5500)
    end

    it "gets the figures of a request that raises" do
      logger = Struct.new(:lines) { def info(line) = lines << line }.new([])
      expect { serve(around(log: logger) { raise KeyError }) }.to raise_error(KeyError)
      expect(logger.lines).to match [%r{\Apf2c method=GET route=/users/\* error=KeyError wall_ms=}]
    end

    it "fails no request when it is closed, or when tracing fails" do
      expect(serve(around(log: StringIO.new.tap(&:close))).last).to eq "ok"
      allow(Pf2c).to receive(:trace).and_raise(Pf2c::Error, "no hooks")
      expect(serve(around(log:)).last).to eq "ok"
      expect(log.string).to eq "pf2c method=GET route=/users/* status=200\n"
    end

    it "lets a timeout through" do
      expect { Timeout.timeout(0.01) { serve(around(log:) { sleep }) } }.to raise_error(Timeout::Error)
    end
  end
end
