import "./buttons.js";
import "./keys.js";
import "./times.js";
import "./visits.js";
import { connect } from "./live.js";

connect();
